# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_route_codex_global_optspecs
    string join \n off shadow route planner= verify= verify-network verify-unsandboxed no-verify require-pass max-usd= report-json= turn-log= turn-events c= config= enable= disable= remote= remote-auth-token-env= env= i= image= m= model= local-provider= p= profile= s= sandbox= C= cd= add-dir= a= ask-for-approval= thread-source= cyber-access-program= output-schema= color= o= output-last-message= base= commit= title= listen= code-mode-host= cloud-skills-snapshot= strict-config cloud oss approve-for-me yolo full-auto dangerously-bypass-approvals-and-sandbox dangerously-bypass-hook-trust worktree search no-alt-screen no-daemon skip-git-repo-check trust ephemeral ignore-user-config ignore-rules json experimental-json last all include-non-interactive uncommitted stdio analytics-default-enabled h/help V/version
end

function __fish_route_codex_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_route_codex_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_route_codex_using_subcommand
    set -l cmd (__fish_route_codex_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c route-codex -n "__fish_route_codex_needs_command" -l planner -d 'Plan on this model, or `host`; Luna finishes' -r
complete -c route-codex -n "__fish_route_codex_needs_command" -l verify -d 'Check each task with this command; repeatable' -r
complete -c route-codex -n "__fish_route_codex_needs_command" -l max-usd -d 'Make no call past this cost, and exit 4' -r
complete -c route-codex -n "__fish_route_codex_needs_command" -l report-json -d 'Write this run\'s report to a file' -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -l turn-log -d 'Append each turn\'s verdict and cost, as JSON' -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -s c -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l config -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l enable -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l disable -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l remote -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l remote-auth-token-env -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l env -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -s i -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -l image -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -s m -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l model -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l local-provider -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -s p -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l profile -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -s s -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_needs_command" -l sandbox -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_needs_command" -s C -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_needs_command" -l cd -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_needs_command" -l add-dir -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_needs_command" -s a -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l ask-for-approval -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l thread-source -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l cyber-access-program -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l output-schema -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -l color -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -s o -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -l output-last-message -r -F
complete -c route-codex -n "__fish_route_codex_needs_command" -l base -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l commit -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l title -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l listen -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l code-mode-host -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l cloud-skills-snapshot -r -f
complete -c route-codex -n "__fish_route_codex_needs_command" -l off -d 'Stay on your model, unjudged; still keep records'
complete -c route-codex -n "__fish_route_codex_needs_command" -l shadow -d 'Stay on your model; record what Jev would choose'
complete -c route-codex -n "__fish_route_codex_needs_command" -l route -d 'Route even though -m names a model'
complete -c route-codex -n "__fish_route_codex_needs_command" -l verify-network -d 'Let checks use the network'
complete -c route-codex -n "__fish_route_codex_needs_command" -l verify-unsandboxed -d 'Run checks outside Codex\'s sandbox'
complete -c route-codex -n "__fish_route_codex_needs_command" -l no-verify -d 'Run no checks and no judge'
complete -c route-codex -n "__fish_route_codex_needs_command" -l require-pass -d 'Exit 3 unless the verdict is PASS'
complete -c route-codex -n "__fish_route_codex_needs_command" -l turn-events -d 'Add the same to exec --json or app-server output'
complete -c route-codex -n "__fish_route_codex_needs_command" -l strict-config
complete -c route-codex -n "__fish_route_codex_needs_command" -l cloud
complete -c route-codex -n "__fish_route_codex_needs_command" -l oss
complete -c route-codex -n "__fish_route_codex_needs_command" -l approve-for-me
complete -c route-codex -n "__fish_route_codex_needs_command" -l yolo
complete -c route-codex -n "__fish_route_codex_needs_command" -l full-auto
complete -c route-codex -n "__fish_route_codex_needs_command" -l dangerously-bypass-approvals-and-sandbox
complete -c route-codex -n "__fish_route_codex_needs_command" -l dangerously-bypass-hook-trust
complete -c route-codex -n "__fish_route_codex_needs_command" -l worktree
complete -c route-codex -n "__fish_route_codex_needs_command" -l search
complete -c route-codex -n "__fish_route_codex_needs_command" -l no-alt-screen
complete -c route-codex -n "__fish_route_codex_needs_command" -l no-daemon
complete -c route-codex -n "__fish_route_codex_needs_command" -l skip-git-repo-check
complete -c route-codex -n "__fish_route_codex_needs_command" -l trust
complete -c route-codex -n "__fish_route_codex_needs_command" -l ephemeral
complete -c route-codex -n "__fish_route_codex_needs_command" -l ignore-user-config
complete -c route-codex -n "__fish_route_codex_needs_command" -l ignore-rules
complete -c route-codex -n "__fish_route_codex_needs_command" -l json
complete -c route-codex -n "__fish_route_codex_needs_command" -l experimental-json
complete -c route-codex -n "__fish_route_codex_needs_command" -l last
complete -c route-codex -n "__fish_route_codex_needs_command" -l all
complete -c route-codex -n "__fish_route_codex_needs_command" -l include-non-interactive
complete -c route-codex -n "__fish_route_codex_needs_command" -l uncommitted
complete -c route-codex -n "__fish_route_codex_needs_command" -l stdio
complete -c route-codex -n "__fish_route_codex_needs_command" -l analytics-default-enabled
complete -c route-codex -n "__fish_route_codex_needs_command" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_needs_command" -s V -l version -d 'Print version'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "status" -d 'Show what a run would do now, and why; makes no paid call'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "setup" -d 'Store a key for Jev, or choose to do without; asks, or reads stdin'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "tune" -d 'Recommend settings, and say whether routing pays; offline and free'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "log" -d 'List this project\'s latest tasks'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "diff" -d 'Print what a task changed, as a patch that `git apply` takes'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "undo" -d 'Put back the files that a task changed; says what it will do, and asks'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "redo" -d 'Take the last undo in this project back'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "off" -d 'Stop routing, also in running sessions'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "on" -d 'Resume routing'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "pin" -d 'Hold this TUI session on one model and effort; type it after a `!`'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "unpin" -d 'Resume routing in this TUI session; type it after a `!`'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "prove" -d 'Test that your account can switch models; shows the price, and asks'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "bench" -d 'Estimate or measure what routing saves'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "completions" -d 'Print completions for our arguments and Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "decider" -d 'Serve Jev\'s choices to a team, from one key'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "report" -d 'Show what was chosen and why, whether it worked, and what it cost'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "config" -d 'Get, set or unset a setting, for you or for this project'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "exec" -d 'Codex\'s, routed'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "review" -d 'Codex\'s, routed'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "resume" -d 'Codex\'s, routed'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "fork" -d 'Codex\'s, routed'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "app-server" -d 'Codex\'s, routed'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "agents" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "login" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "logout" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "mcp" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "mcp-server" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "plugin" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "remote-control" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "completion" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "update" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "doctor" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "sandbox" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "debug" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "queue" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "archive" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "delete" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "migrate-rollouts" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "migrate-nfs-db" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "unarchive" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "exec-server" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "features" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "help" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "responses-api-proxy" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "execpolicy" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_needs_command" -f -a "stdio-to-uds" -d 'Codex\'s'
complete -c route-codex -n "__fish_route_codex_using_subcommand status" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand status" -s v -l verbose -d 'Also show every model, setting and file in use'
complete -c route-codex -n "__fish_route_codex_using_subcommand status" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand setup" -l provider -d 'Whose key it is [default: told from the key]' -r -f -a "typesafe\t''
openrouter\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand setup" -l no-jev -d 'Use no Jev: run each task on sol/low, and let your own model take over'
complete -c route-codex -n "__fish_route_codex_using_subcommand setup" -l keep-model -d 'Route nothing: keep your own model, with checks, undo and reports'
complete -c route-codex -n "__fish_route_codex_using_subcommand setup" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand tune" -l since -d 'Only go by calls from a date, or an age such as 30d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand tune" -l apply -d 'Show the change to config.toml, and make it'
complete -c route-codex -n "__fish_route_codex_using_subcommand tune" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand tune" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand log" -s n -l limit -d 'How many tasks' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand log" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand log" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand diff" -l since -d 'That task and all later ones in this project, as one patch' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand diff" -l stat -d 'Only count the lines'
complete -c route-codex -n "__fish_route_codex_using_subcommand diff" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand undo" -l since -d 'That task and all later ones in this project, as one step' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand undo" -l reverted -d 'The turns that Codex has reverted in the latest session, as with Esc-Esc'
complete -c route-codex -n "__fish_route_codex_using_subcommand undo" -s y -l yes -d 'Go ahead without asking'
complete -c route-codex -n "__fish_route_codex_using_subcommand undo" -l force -d 'Overwrite later edits that do not merge; redo brings them back'
complete -c route-codex -n "__fish_route_codex_using_subcommand undo" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand redo" -s y -l yes -d 'Go ahead without asking'
complete -c route-codex -n "__fish_route_codex_using_subcommand redo" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand off" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand on" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand pin" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand unpin" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand prove" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand prove" -s y -l yes -d 'Spend without asking first'
complete -c route-codex -n "__fish_route_codex_using_subcommand prove" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand prove" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand prove" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and not __fish_seen_subcommand_from replay compare tasks starter" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and not __fish_seen_subcommand_from replay compare tasks starter" -f -a "replay" -d 'Estimate what past sessions would have cost on other routes; offline'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and not __fish_seen_subcommand_from replay compare tasks starter" -f -a "compare" -d 'Measure routing against sol/low, on your past requests or on a file of tasks'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and not __fish_seen_subcommand_from replay compare tasks starter" -f -a "tasks" -d 'Print tasks for `bench compare`: six small ones, or a draft from your own work'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and not __fish_seen_subcommand_from replay compare tasks starter" -f -a "starter" -d 'The same as `bench tasks`'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -l since -d 'Only calls from a date, or an age such as 30d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -l ask-jev -d 'Ask Jev what it would have chosen in Codex\'s own logs'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -s y -l yes -d 'Spend without asking first'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from replay" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l limit -d 'The most requests to take' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l jobs -d 'How many runs go at once' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l arm -d 'One more model to compare, such as sol/high, `host` for your own, or planner=PAIR; repeatable' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l repeats -d 'Runs of each task on each side [default: 3, or 1 with --history]' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l seed -d 'For the choice of requests, the order of runs, and the intervals' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l budget -d 'Start no further run once this many dollars are spent [default with --history: twice the estimate]' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l run-timeout -d 'Minutes after which a run is killed, and counts as failed' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l history -d 'Take the tasks from your own past requests, and set routing against sol/low'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l fresh -d 'Start again, and forget the runs made so far'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l check -d 'Spend nothing: see that each task fails as it is, and passes with its reference fix'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -s y -l yes -d 'Spend without asking first'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from compare" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from tasks" -l from-git -d 'Draft from commits that changed both code and tests; fetches their dependencies and runs their tests' -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from tasks" -l setup -d 'Each task\'s setup command, in place of the one that a lock file suggests' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from tasks" -l limit -d 'The most tasks to draft [default: 20 commits, or 24 requests]' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from tasks" -l from-history -d 'Draft from the first requests of your past sessions'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from tasks" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand bench; and __fish_seen_subcommand_from starter" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand completions" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand decider; and not __fish_seen_subcommand_from serve" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand decider; and not __fish_seen_subcommand_from serve" -f -a "serve" -d 'Serve POST /v1/decisions; the environment configures it'
complete -c route-codex -n "__fish_route_codex_using_subcommand decider; and __fish_seen_subcommand_from serve" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "last" -d 'Show the latest run in full, as `report` alone does'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "show" -d 'Show one run in full, as `report ID` does'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "list" -d 'List the newest runs'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "spend" -d 'Add up all your Codex use, routed or not, at list prices'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "summary" -d 'Add up the runs through route-codex, and how their tasks went'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "export" -d 'Send tasks and calls to an OpenTelemetry collector'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and not __fish_seen_subcommand_from last show list spend summary export prune" -f -a "prune" -d 'Delete old runs'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from last" -l project -d 'Only the tasks in this folder or below it' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from last" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from last" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from last" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from last" -l csv -d 'Print CSV'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from last" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from show" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from show" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from show" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from show" -l csv -d 'Print CSV'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l limit -d 'How many runs' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l since -d 'From a date, a time, or an age such as 7d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l until -d 'Up to the end of a date, a time, or an age' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l project -d 'Only the tasks in this folder or below it' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -l csv -d 'Print CSV'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l by -d 'What each row stands for' -r -f -a "day\t''
week\t''
month\t''
project\t''
session\t''
model\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l since -d 'From a date, a time, or an age such as 7d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l until -d 'Up to the end of a date, a time, or an age' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l project -d 'Only the tasks in this folder or below it' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -l csv -d 'Print CSV'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from spend" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l since -d 'From a date, a time, or an age such as 7d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l until -d 'Up to the end of a date, a time, or an age' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l project -d 'Only the tasks in this folder or below it' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l html -d 'Write one self-contained page' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l verbose -d 'Also show the rates, the switches and Jev\'s part'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l json -d 'Print JSON'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l markdown -d 'Print Markdown, for a job summary or a pull request'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -l csv -d 'Print CSV'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from summary" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from export" -l otlp -d 'Such as http://localhost:4318 [default: OTEL_EXPORTER_OTLP_ENDPOINT]' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from export" -l since -d 'From a date, a time, or an age such as 7d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from export" -l until -d 'Up to the end of a date, a time, or an age' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from export" -l project -d 'Only the tasks in this folder or below it' -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from export" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from prune" -l older-than -d 'Those with no task or call since a date, or an age such as 90d' -r
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from prune" -s y -l yes -d 'Also delete what undos of that age overwrote, without asking'
complete -c route-codex -n "__fish_route_codex_using_subcommand report; and __fish_seen_subcommand_from prune" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and not __fish_seen_subcommand_from get set unset" -l project -d 'Use this project\'s .route-codex.toml, and not your own config'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and not __fish_seen_subcommand_from get set unset" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and not __fish_seen_subcommand_from get set unset" -f -a "get" -d 'Print a key\'s value or its default; with no key, list and explain them all'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and not __fish_seen_subcommand_from get set unset" -f -a "set" -d 'Check a value and write it, keeping the file\'s comments'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and not __fish_seen_subcommand_from get set unset" -f -a "unset" -d 'Go back to the default'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and __fish_seen_subcommand_from get" -l project -d 'Use this project\'s .route-codex.toml, and not your own config'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and __fish_seen_subcommand_from get" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and __fish_seen_subcommand_from set" -l project -d 'Use this project\'s .route-codex.toml, and not your own config'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and __fish_seen_subcommand_from unset" -l project -d 'Use this project\'s .route-codex.toml, and not your own config'
complete -c route-codex -n "__fish_route_codex_using_subcommand config; and __fish_seen_subcommand_from unset" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s c -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l config -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l enable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l disable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l remote -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l remote-auth-token-env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s i -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l image -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s m -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l model -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l local-provider -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s p -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l profile -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s s -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l sandbox -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s C -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l cd -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l add-dir -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s a -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l ask-for-approval -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l thread-source -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l cyber-access-program -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l output-schema -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l color -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s o -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l output-last-message -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l base -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l commit -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l title -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l listen -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l code-mode-host -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l cloud-skills-snapshot -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l strict-config
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l cloud
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l oss
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l approve-for-me
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l yolo
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l full-auto
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l dangerously-bypass-approvals-and-sandbox
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l dangerously-bypass-hook-trust
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l worktree
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l search
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l no-alt-screen
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l no-daemon
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l skip-git-repo-check
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l trust
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l ephemeral
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l ignore-user-config
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l ignore-rules
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l json
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l experimental-json
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l last
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l all
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l include-non-interactive
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l uncommitted
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l stdio
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -l analytics-default-enabled
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s c -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l config -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l enable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l disable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l remote -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l remote-auth-token-env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s i -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l image -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s m -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l model -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l local-provider -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s p -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l profile -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s s -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l sandbox -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s C -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l cd -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l add-dir -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s a -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l ask-for-approval -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l thread-source -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l cyber-access-program -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l output-schema -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l color -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s o -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l output-last-message -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l base -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l commit -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l title -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l listen -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l code-mode-host -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l cloud-skills-snapshot -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l strict-config
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l cloud
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l oss
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l approve-for-me
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l yolo
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l full-auto
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l dangerously-bypass-approvals-and-sandbox
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l dangerously-bypass-hook-trust
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l worktree
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l search
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l no-alt-screen
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l no-daemon
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l skip-git-repo-check
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l trust
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l ephemeral
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l ignore-user-config
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l ignore-rules
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l json
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l experimental-json
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l last
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l all
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l include-non-interactive
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l uncommitted
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l stdio
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -l analytics-default-enabled
complete -c route-codex -n "__fish_route_codex_using_subcommand review" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s c -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l config -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l enable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l disable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l remote -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l remote-auth-token-env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s i -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l image -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s m -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l model -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l local-provider -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s p -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l profile -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s s -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l sandbox -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s C -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l cd -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l add-dir -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s a -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l ask-for-approval -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l thread-source -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l cyber-access-program -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l output-schema -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l color -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s o -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l output-last-message -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l base -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l commit -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l title -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l listen -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l code-mode-host -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l cloud-skills-snapshot -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l strict-config
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l cloud
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l oss
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l approve-for-me
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l yolo
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l full-auto
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l dangerously-bypass-approvals-and-sandbox
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l dangerously-bypass-hook-trust
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l worktree
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l search
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l no-alt-screen
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l no-daemon
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l skip-git-repo-check
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l trust
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l ephemeral
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l ignore-user-config
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l ignore-rules
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l json
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l experimental-json
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l last
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l all
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l include-non-interactive
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l uncommitted
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l stdio
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -l analytics-default-enabled
complete -c route-codex -n "__fish_route_codex_using_subcommand resume" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s c -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l config -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l enable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l disable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l remote -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l remote-auth-token-env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s i -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l image -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s m -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l model -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l local-provider -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s p -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l profile -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s s -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l sandbox -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s C -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l cd -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l add-dir -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s a -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l ask-for-approval -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l thread-source -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l cyber-access-program -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l output-schema -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l color -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s o -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l output-last-message -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l base -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l commit -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l title -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l listen -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l code-mode-host -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l cloud-skills-snapshot -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l strict-config
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l cloud
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l oss
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l approve-for-me
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l yolo
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l full-auto
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l dangerously-bypass-approvals-and-sandbox
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l dangerously-bypass-hook-trust
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l worktree
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l search
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l no-alt-screen
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l no-daemon
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l skip-git-repo-check
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l trust
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l ephemeral
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l ignore-user-config
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l ignore-rules
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l json
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l experimental-json
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l last
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l all
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l include-non-interactive
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l uncommitted
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l stdio
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -l analytics-default-enabled
complete -c route-codex -n "__fish_route_codex_using_subcommand fork" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s c -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l config -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l enable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l disable -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l remote -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l remote-auth-token-env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l env -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s i -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l image -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s m -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l model -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l local-provider -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s p -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l profile -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s s -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l sandbox -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s C -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l cd -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l add-dir -r -f -a "(__fish_complete_directories)"
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s a -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l ask-for-approval -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l thread-source -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l cyber-access-program -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l output-schema -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l color -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s o -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l output-last-message -r -F
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l base -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l commit -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l title -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l listen -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l code-mode-host -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l cloud-skills-snapshot -r -f
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l strict-config
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l cloud
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l oss
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l approve-for-me
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l yolo
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l full-auto
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l dangerously-bypass-approvals-and-sandbox
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l dangerously-bypass-hook-trust
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l worktree
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l search
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l no-alt-screen
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l no-daemon
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l skip-git-repo-check
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l trust
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l ephemeral
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l ignore-user-config
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l ignore-rules
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l json
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l experimental-json
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l last
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l all
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l include-non-interactive
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l uncommitted
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l stdio
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -l analytics-default-enabled
complete -c route-codex -n "__fish_route_codex_using_subcommand app-server" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand agents" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand login" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand logout" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand mcp" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand mcp-server" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand plugin" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand remote-control" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand completion" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand update" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand sandbox" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand debug" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand queue" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand archive" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand delete" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand migrate-rollouts" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand migrate-nfs-db" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand unarchive" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand exec-server" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand features" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand help" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand responses-api-proxy" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand execpolicy" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand stdio-to-uds" -s h -l help -d 'Print help'
complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -f -a "resume fork review"
complete -c route-codex -n "__fish_seen_subcommand_from get set unset" -f -a "routing.pairs routing.planner routing.worker routing.baseline routing.frontier routing.takeover routing.compaction routing.subagents routing.confidence_floor routing.require_proof budget.task_usd budget.day_usd budget.quota_percent budget.pairs jev.enabled jev.model jev.deadline_ms jev.shadow_model jev.decider_url jev.decider_auth_header jev.decider_auth_env jev.decider_auth_file verify.checks verify.detect verify.always verify.judge verify.corrections verify.fresh_takeover verify.timeout verify.loopback verify.network verify.sandbox privacy.deny checkpoints.keep checkpoints.max_size tui.footer"
