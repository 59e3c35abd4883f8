
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'route-codex' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'route-codex'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'route-codex' {
            [CompletionResult]::new('--planner', '--planner', [CompletionResultType]::ParameterName, 'Plan on this model, or `host`; Luna finishes')
            [CompletionResult]::new('--verify', '--verify', [CompletionResultType]::ParameterName, 'Check each task with this command; repeatable')
            [CompletionResult]::new('--max-usd', '--max-usd', [CompletionResultType]::ParameterName, 'Make no call past this cost, and exit 4')
            [CompletionResult]::new('--report-json', '--report-json', [CompletionResultType]::ParameterName, 'Write this run''s report to a file')
            [CompletionResult]::new('--turn-log', '--turn-log', [CompletionResultType]::ParameterName, 'Append each turn''s verdict and cost, as JSON')
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'c')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'config')
            [CompletionResult]::new('--enable', '--enable', [CompletionResultType]::ParameterName, 'enable')
            [CompletionResult]::new('--disable', '--disable', [CompletionResultType]::ParameterName, 'disable')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'remote')
            [CompletionResult]::new('--remote-auth-token-env', '--remote-auth-token-env', [CompletionResultType]::ParameterName, 'remote-auth-token-env')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'env')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'i')
            [CompletionResult]::new('--image', '--image', [CompletionResultType]::ParameterName, 'image')
            [CompletionResult]::new('-m', '-m', [CompletionResultType]::ParameterName, 'm')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'model')
            [CompletionResult]::new('--local-provider', '--local-provider', [CompletionResultType]::ParameterName, 'local-provider')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'p')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'profile')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 's')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'sandbox')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'C')
            [CompletionResult]::new('--cd', '--cd', [CompletionResultType]::ParameterName, 'cd')
            [CompletionResult]::new('--add-dir', '--add-dir', [CompletionResultType]::ParameterName, 'add-dir')
            [CompletionResult]::new('-a', '-a', [CompletionResultType]::ParameterName, 'a')
            [CompletionResult]::new('--ask-for-approval', '--ask-for-approval', [CompletionResultType]::ParameterName, 'ask-for-approval')
            [CompletionResult]::new('--thread-source', '--thread-source', [CompletionResultType]::ParameterName, 'thread-source')
            [CompletionResult]::new('--cyber-access-program', '--cyber-access-program', [CompletionResultType]::ParameterName, 'cyber-access-program')
            [CompletionResult]::new('--output-schema', '--output-schema', [CompletionResultType]::ParameterName, 'output-schema')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'color')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'o')
            [CompletionResult]::new('--output-last-message', '--output-last-message', [CompletionResultType]::ParameterName, 'output-last-message')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'base')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'commit')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'title')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'listen')
            [CompletionResult]::new('--code-mode-host', '--code-mode-host', [CompletionResultType]::ParameterName, 'code-mode-host')
            [CompletionResult]::new('--cloud-skills-snapshot', '--cloud-skills-snapshot', [CompletionResultType]::ParameterName, 'cloud-skills-snapshot')
            [CompletionResult]::new('--off', '--off', [CompletionResultType]::ParameterName, 'Stay on your model, unjudged; still keep records')
            [CompletionResult]::new('--shadow', '--shadow', [CompletionResultType]::ParameterName, 'Stay on your model; record what Jev would choose')
            [CompletionResult]::new('--route', '--route', [CompletionResultType]::ParameterName, 'Route even though -m names a model')
            [CompletionResult]::new('--verify-network', '--verify-network', [CompletionResultType]::ParameterName, 'Let checks use the network')
            [CompletionResult]::new('--verify-unsandboxed', '--verify-unsandboxed', [CompletionResultType]::ParameterName, 'Run checks outside Codex''s sandbox')
            [CompletionResult]::new('--no-verify', '--no-verify', [CompletionResultType]::ParameterName, 'Run no checks and no judge')
            [CompletionResult]::new('--require-pass', '--require-pass', [CompletionResultType]::ParameterName, 'Exit 3 unless the verdict is PASS')
            [CompletionResult]::new('--turn-events', '--turn-events', [CompletionResultType]::ParameterName, 'Add the same to exec --json or app-server output')
            [CompletionResult]::new('--strict-config', '--strict-config', [CompletionResultType]::ParameterName, 'strict-config')
            [CompletionResult]::new('--cloud', '--cloud', [CompletionResultType]::ParameterName, 'cloud')
            [CompletionResult]::new('--oss', '--oss', [CompletionResultType]::ParameterName, 'oss')
            [CompletionResult]::new('--approve-for-me', '--approve-for-me', [CompletionResultType]::ParameterName, 'approve-for-me')
            [CompletionResult]::new('--yolo', '--yolo', [CompletionResultType]::ParameterName, 'yolo')
            [CompletionResult]::new('--full-auto', '--full-auto', [CompletionResultType]::ParameterName, 'full-auto')
            [CompletionResult]::new('--dangerously-bypass-approvals-and-sandbox', '--dangerously-bypass-approvals-and-sandbox', [CompletionResultType]::ParameterName, 'dangerously-bypass-approvals-and-sandbox')
            [CompletionResult]::new('--dangerously-bypass-hook-trust', '--dangerously-bypass-hook-trust', [CompletionResultType]::ParameterName, 'dangerously-bypass-hook-trust')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'worktree')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'search')
            [CompletionResult]::new('--no-alt-screen', '--no-alt-screen', [CompletionResultType]::ParameterName, 'no-alt-screen')
            [CompletionResult]::new('--no-daemon', '--no-daemon', [CompletionResultType]::ParameterName, 'no-daemon')
            [CompletionResult]::new('--skip-git-repo-check', '--skip-git-repo-check', [CompletionResultType]::ParameterName, 'skip-git-repo-check')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'trust')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'ephemeral')
            [CompletionResult]::new('--ignore-user-config', '--ignore-user-config', [CompletionResultType]::ParameterName, 'ignore-user-config')
            [CompletionResult]::new('--ignore-rules', '--ignore-rules', [CompletionResultType]::ParameterName, 'ignore-rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'json')
            [CompletionResult]::new('--experimental-json', '--experimental-json', [CompletionResultType]::ParameterName, 'experimental-json')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'last')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'all')
            [CompletionResult]::new('--include-non-interactive', '--include-non-interactive', [CompletionResultType]::ParameterName, 'include-non-interactive')
            [CompletionResult]::new('--uncommitted', '--uncommitted', [CompletionResultType]::ParameterName, 'uncommitted')
            [CompletionResult]::new('--stdio', '--stdio', [CompletionResultType]::ParameterName, 'stdio')
            [CompletionResult]::new('--analytics-default-enabled', '--analytics-default-enabled', [CompletionResultType]::ParameterName, 'analytics-default-enabled')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Show what a run would do now, and why; makes no paid call')
            [CompletionResult]::new('setup', 'setup', [CompletionResultType]::ParameterValue, 'Store a key for Jev, or choose to do without; asks, or reads stdin')
            [CompletionResult]::new('tune', 'tune', [CompletionResultType]::ParameterValue, 'Recommend settings, and say whether routing pays; offline and free')
            [CompletionResult]::new('log', 'log', [CompletionResultType]::ParameterValue, 'List this project''s latest tasks')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Print what a task changed, as a patch that `git apply` takes')
            [CompletionResult]::new('undo', 'undo', [CompletionResultType]::ParameterValue, 'Put back the files that a task changed; says what it will do, and asks')
            [CompletionResult]::new('redo', 'redo', [CompletionResultType]::ParameterValue, 'Take the last undo in this project back')
            [CompletionResult]::new('off', 'off', [CompletionResultType]::ParameterValue, 'Stop routing, also in running sessions')
            [CompletionResult]::new('on', 'on', [CompletionResultType]::ParameterValue, 'Resume routing')
            [CompletionResult]::new('pin', 'pin', [CompletionResultType]::ParameterValue, 'Hold this TUI session on one model and effort; type it after a `!`')
            [CompletionResult]::new('unpin', 'unpin', [CompletionResultType]::ParameterValue, 'Resume routing in this TUI session; type it after a `!`')
            [CompletionResult]::new('prove', 'prove', [CompletionResultType]::ParameterValue, 'Test that your account can switch models; shows the price, and asks')
            [CompletionResult]::new('bench', 'bench', [CompletionResultType]::ParameterValue, 'Estimate or measure what routing saves')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print completions for our arguments and Codex''s')
            [CompletionResult]::new('decider', 'decider', [CompletionResultType]::ParameterValue, 'Serve Jev''s choices to a team, from one key')
            [CompletionResult]::new('report', 'report', [CompletionResultType]::ParameterValue, 'Show what was chosen and why, whether it worked, and what it cost')
            [CompletionResult]::new('config', 'config', [CompletionResultType]::ParameterValue, 'Get, set or unset a setting, for you or for this project')
            [CompletionResult]::new('exec', 'exec', [CompletionResultType]::ParameterValue, 'Codex''s, routed')
            [CompletionResult]::new('review', 'review', [CompletionResultType]::ParameterValue, 'Codex''s, routed')
            [CompletionResult]::new('resume', 'resume', [CompletionResultType]::ParameterValue, 'Codex''s, routed')
            [CompletionResult]::new('fork', 'fork', [CompletionResultType]::ParameterValue, 'Codex''s, routed')
            [CompletionResult]::new('app-server', 'app-server', [CompletionResultType]::ParameterValue, 'Codex''s, routed')
            [CompletionResult]::new('agents', 'agents', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('login', 'login', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('logout', 'logout', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('mcp-server', 'mcp-server', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('plugin', 'plugin', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('remote-control', 'remote-control', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('completion', 'completion', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('update', 'update', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('sandbox', 'sandbox', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('debug', 'debug', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('queue', 'queue', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('archive', 'archive', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('delete', 'delete', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('migrate-rollouts', 'migrate-rollouts', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('migrate-nfs-db', 'migrate-nfs-db', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('unarchive', 'unarchive', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('exec-server', 'exec-server', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('features', 'features', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('responses-api-proxy', 'responses-api-proxy', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('execpolicy', 'execpolicy', [CompletionResultType]::ParameterValue, 'Codex''s')
            [CompletionResult]::new('stdio-to-uds', 'stdio-to-uds', [CompletionResultType]::ParameterValue, 'Codex''s')
            break
        }
        'route-codex;status' {
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show every model, setting and file in use')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show every model, setting and file in use')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;setup' {
            [CompletionResult]::new('--provider', '--provider', [CompletionResultType]::ParameterName, 'Whose key it is [default: told from the key]')
            [CompletionResult]::new('--no-jev', '--no-jev', [CompletionResultType]::ParameterName, 'Use no Jev: run each task on sol/low, and let your own model take over')
            [CompletionResult]::new('--keep-model', '--keep-model', [CompletionResultType]::ParameterName, 'Route nothing: keep your own model, with checks, undo and reports')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;tune' {
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only go by calls from a date, or an age such as 30d')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Show the change to config.toml, and make it')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;log' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'How many tasks')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'How many tasks')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;diff' {
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'That task and all later ones in this project, as one patch')
            [CompletionResult]::new('--stat', '--stat', [CompletionResultType]::ParameterName, 'Only count the lines')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;undo' {
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'That task and all later ones in this project, as one step')
            [CompletionResult]::new('--reverted', '--reverted', [CompletionResultType]::ParameterName, 'The turns that Codex has reverted in the latest session, as with Esc-Esc')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Go ahead without asking')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Go ahead without asking')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Overwrite later edits that do not merge; redo brings them back')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;redo' {
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Go ahead without asking')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Go ahead without asking')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;off' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;on' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;pin' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;unpin' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;prove' {
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Spend without asking first')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Spend without asking first')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;bench' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('replay', 'replay', [CompletionResultType]::ParameterValue, 'Estimate what past sessions would have cost on other routes; offline')
            [CompletionResult]::new('compare', 'compare', [CompletionResultType]::ParameterValue, 'Measure routing against sol/low, on your past requests or on a file of tasks')
            [CompletionResult]::new('tasks', 'tasks', [CompletionResultType]::ParameterValue, 'Print tasks for `bench compare`: six small ones, or a draft from your own work')
            [CompletionResult]::new('starter', 'starter', [CompletionResultType]::ParameterValue, 'The same as `bench tasks`')
            break
        }
        'route-codex;bench;replay' {
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only calls from a date, or an age such as 30d')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--ask-jev', '--ask-jev', [CompletionResultType]::ParameterName, 'Ask Jev what it would have chosen in Codex''s own logs')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Spend without asking first')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Spend without asking first')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;bench;compare' {
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'The most requests to take')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'How many runs go at once')
            [CompletionResult]::new('--arm', '--arm', [CompletionResultType]::ParameterName, 'One more model to compare, such as sol/high, `host` for your own, or planner=PAIR; repeatable')
            [CompletionResult]::new('--repeats', '--repeats', [CompletionResultType]::ParameterName, 'Runs of each task on each side [default: 3, or 1 with --history]')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'For the choice of requests, the order of runs, and the intervals')
            [CompletionResult]::new('--budget', '--budget', [CompletionResultType]::ParameterName, 'Start no further run once this many dollars are spent [default with --history: twice the estimate]')
            [CompletionResult]::new('--run-timeout', '--run-timeout', [CompletionResultType]::ParameterName, 'Minutes after which a run is killed, and counts as failed')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--history', '--history', [CompletionResultType]::ParameterName, 'Take the tasks from your own past requests, and set routing against sol/low')
            [CompletionResult]::new('--fresh', '--fresh', [CompletionResultType]::ParameterName, 'Start again, and forget the runs made so far')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'Spend nothing: see that each task fails as it is, and passes with its reference fix')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Spend without asking first')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Spend without asking first')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;bench;tasks' {
            [CompletionResult]::new('--from-git', '--from-git', [CompletionResultType]::ParameterName, 'Draft from commits that changed both code and tests; fetches their dependencies and runs their tests')
            [CompletionResult]::new('--setup', '--setup', [CompletionResultType]::ParameterName, 'Each task''s setup command, in place of the one that a lock file suggests')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'The most tasks to draft [default: 20 commits, or 24 requests]')
            [CompletionResult]::new('--from-history', '--from-history', [CompletionResultType]::ParameterName, 'Draft from the first requests of your past sessions')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;bench;starter' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;completions' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;decider' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Serve POST /v1/decisions; the environment configures it')
            break
        }
        'route-codex;decider;serve' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('last', 'last', [CompletionResultType]::ParameterValue, 'Show the latest run in full, as `report` alone does')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Show one run in full, as `report ID` does')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List the newest runs')
            [CompletionResult]::new('spend', 'spend', [CompletionResultType]::ParameterValue, 'Add up all your Codex use, routed or not, at list prices')
            [CompletionResult]::new('summary', 'summary', [CompletionResultType]::ParameterValue, 'Add up the runs through route-codex, and how their tasks went')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Send tasks and calls to an OpenTelemetry collector')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Delete old runs')
            break
        }
        'route-codex;report;last' {
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Only the tasks in this folder or below it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('--csv', '--csv', [CompletionResultType]::ParameterName, 'Print CSV')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report;show' {
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('--csv', '--csv', [CompletionResultType]::ParameterName, 'Print CSV')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report;list' {
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'How many runs')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'From a date, a time, or an age such as 7d')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Up to the end of a date, a time, or an age')
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Only the tasks in this folder or below it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('--csv', '--csv', [CompletionResultType]::ParameterName, 'Print CSV')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report;spend' {
            [CompletionResult]::new('--by', '--by', [CompletionResultType]::ParameterName, 'What each row stands for')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'From a date, a time, or an age such as 7d')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Up to the end of a date, a time, or an age')
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Only the tasks in this folder or below it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('--csv', '--csv', [CompletionResultType]::ParameterName, 'Print CSV')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report;summary' {
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'From a date, a time, or an age such as 7d')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Up to the end of a date, a time, or an age')
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Only the tasks in this folder or below it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the rates, the switches and Jev''s part')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown, for a job summary or a pull request')
            [CompletionResult]::new('--csv', '--csv', [CompletionResultType]::ParameterName, 'Print CSV')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report;export' {
            [CompletionResult]::new('--otlp', '--otlp', [CompletionResultType]::ParameterName, 'Such as http://localhost:4318 [default: OTEL_EXPORTER_OTLP_ENDPOINT]')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'From a date, a time, or an age such as 7d')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Up to the end of a date, a time, or an age')
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Only the tasks in this folder or below it')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;report;prune' {
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Those with no task or call since a date, or an age such as 90d')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Also delete what undos of that age overwrote, without asking')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Also delete what undos of that age overwrote, without asking')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;config' {
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Use this project''s .route-codex.toml, and not your own config')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('get', 'get', [CompletionResultType]::ParameterValue, 'Print a key''s value or its default; with no key, list and explain them all')
            [CompletionResult]::new('set', 'set', [CompletionResultType]::ParameterValue, 'Check a value and write it, keeping the file''s comments')
            [CompletionResult]::new('unset', 'unset', [CompletionResultType]::ParameterValue, 'Go back to the default')
            break
        }
        'route-codex;config;get' {
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Use this project''s .route-codex.toml, and not your own config')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;config;set' {
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Use this project''s .route-codex.toml, and not your own config')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;config;unset' {
            [CompletionResult]::new('--project', '--project', [CompletionResultType]::ParameterName, 'Use this project''s .route-codex.toml, and not your own config')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;exec' {
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'c')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'config')
            [CompletionResult]::new('--enable', '--enable', [CompletionResultType]::ParameterName, 'enable')
            [CompletionResult]::new('--disable', '--disable', [CompletionResultType]::ParameterName, 'disable')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'remote')
            [CompletionResult]::new('--remote-auth-token-env', '--remote-auth-token-env', [CompletionResultType]::ParameterName, 'remote-auth-token-env')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'env')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'i')
            [CompletionResult]::new('--image', '--image', [CompletionResultType]::ParameterName, 'image')
            [CompletionResult]::new('-m', '-m', [CompletionResultType]::ParameterName, 'm')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'model')
            [CompletionResult]::new('--local-provider', '--local-provider', [CompletionResultType]::ParameterName, 'local-provider')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'p')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'profile')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 's')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'sandbox')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'C')
            [CompletionResult]::new('--cd', '--cd', [CompletionResultType]::ParameterName, 'cd')
            [CompletionResult]::new('--add-dir', '--add-dir', [CompletionResultType]::ParameterName, 'add-dir')
            [CompletionResult]::new('-a', '-a', [CompletionResultType]::ParameterName, 'a')
            [CompletionResult]::new('--ask-for-approval', '--ask-for-approval', [CompletionResultType]::ParameterName, 'ask-for-approval')
            [CompletionResult]::new('--thread-source', '--thread-source', [CompletionResultType]::ParameterName, 'thread-source')
            [CompletionResult]::new('--cyber-access-program', '--cyber-access-program', [CompletionResultType]::ParameterName, 'cyber-access-program')
            [CompletionResult]::new('--output-schema', '--output-schema', [CompletionResultType]::ParameterName, 'output-schema')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'color')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'o')
            [CompletionResult]::new('--output-last-message', '--output-last-message', [CompletionResultType]::ParameterName, 'output-last-message')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'base')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'commit')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'title')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'listen')
            [CompletionResult]::new('--code-mode-host', '--code-mode-host', [CompletionResultType]::ParameterName, 'code-mode-host')
            [CompletionResult]::new('--cloud-skills-snapshot', '--cloud-skills-snapshot', [CompletionResultType]::ParameterName, 'cloud-skills-snapshot')
            [CompletionResult]::new('--strict-config', '--strict-config', [CompletionResultType]::ParameterName, 'strict-config')
            [CompletionResult]::new('--cloud', '--cloud', [CompletionResultType]::ParameterName, 'cloud')
            [CompletionResult]::new('--oss', '--oss', [CompletionResultType]::ParameterName, 'oss')
            [CompletionResult]::new('--approve-for-me', '--approve-for-me', [CompletionResultType]::ParameterName, 'approve-for-me')
            [CompletionResult]::new('--yolo', '--yolo', [CompletionResultType]::ParameterName, 'yolo')
            [CompletionResult]::new('--full-auto', '--full-auto', [CompletionResultType]::ParameterName, 'full-auto')
            [CompletionResult]::new('--dangerously-bypass-approvals-and-sandbox', '--dangerously-bypass-approvals-and-sandbox', [CompletionResultType]::ParameterName, 'dangerously-bypass-approvals-and-sandbox')
            [CompletionResult]::new('--dangerously-bypass-hook-trust', '--dangerously-bypass-hook-trust', [CompletionResultType]::ParameterName, 'dangerously-bypass-hook-trust')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'worktree')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'search')
            [CompletionResult]::new('--no-alt-screen', '--no-alt-screen', [CompletionResultType]::ParameterName, 'no-alt-screen')
            [CompletionResult]::new('--no-daemon', '--no-daemon', [CompletionResultType]::ParameterName, 'no-daemon')
            [CompletionResult]::new('--skip-git-repo-check', '--skip-git-repo-check', [CompletionResultType]::ParameterName, 'skip-git-repo-check')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'trust')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'ephemeral')
            [CompletionResult]::new('--ignore-user-config', '--ignore-user-config', [CompletionResultType]::ParameterName, 'ignore-user-config')
            [CompletionResult]::new('--ignore-rules', '--ignore-rules', [CompletionResultType]::ParameterName, 'ignore-rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'json')
            [CompletionResult]::new('--experimental-json', '--experimental-json', [CompletionResultType]::ParameterName, 'experimental-json')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'last')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'all')
            [CompletionResult]::new('--include-non-interactive', '--include-non-interactive', [CompletionResultType]::ParameterName, 'include-non-interactive')
            [CompletionResult]::new('--uncommitted', '--uncommitted', [CompletionResultType]::ParameterName, 'uncommitted')
            [CompletionResult]::new('--stdio', '--stdio', [CompletionResultType]::ParameterName, 'stdio')
            [CompletionResult]::new('--analytics-default-enabled', '--analytics-default-enabled', [CompletionResultType]::ParameterName, 'analytics-default-enabled')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;review' {
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'c')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'config')
            [CompletionResult]::new('--enable', '--enable', [CompletionResultType]::ParameterName, 'enable')
            [CompletionResult]::new('--disable', '--disable', [CompletionResultType]::ParameterName, 'disable')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'remote')
            [CompletionResult]::new('--remote-auth-token-env', '--remote-auth-token-env', [CompletionResultType]::ParameterName, 'remote-auth-token-env')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'env')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'i')
            [CompletionResult]::new('--image', '--image', [CompletionResultType]::ParameterName, 'image')
            [CompletionResult]::new('-m', '-m', [CompletionResultType]::ParameterName, 'm')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'model')
            [CompletionResult]::new('--local-provider', '--local-provider', [CompletionResultType]::ParameterName, 'local-provider')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'p')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'profile')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 's')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'sandbox')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'C')
            [CompletionResult]::new('--cd', '--cd', [CompletionResultType]::ParameterName, 'cd')
            [CompletionResult]::new('--add-dir', '--add-dir', [CompletionResultType]::ParameterName, 'add-dir')
            [CompletionResult]::new('-a', '-a', [CompletionResultType]::ParameterName, 'a')
            [CompletionResult]::new('--ask-for-approval', '--ask-for-approval', [CompletionResultType]::ParameterName, 'ask-for-approval')
            [CompletionResult]::new('--thread-source', '--thread-source', [CompletionResultType]::ParameterName, 'thread-source')
            [CompletionResult]::new('--cyber-access-program', '--cyber-access-program', [CompletionResultType]::ParameterName, 'cyber-access-program')
            [CompletionResult]::new('--output-schema', '--output-schema', [CompletionResultType]::ParameterName, 'output-schema')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'color')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'o')
            [CompletionResult]::new('--output-last-message', '--output-last-message', [CompletionResultType]::ParameterName, 'output-last-message')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'base')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'commit')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'title')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'listen')
            [CompletionResult]::new('--code-mode-host', '--code-mode-host', [CompletionResultType]::ParameterName, 'code-mode-host')
            [CompletionResult]::new('--cloud-skills-snapshot', '--cloud-skills-snapshot', [CompletionResultType]::ParameterName, 'cloud-skills-snapshot')
            [CompletionResult]::new('--strict-config', '--strict-config', [CompletionResultType]::ParameterName, 'strict-config')
            [CompletionResult]::new('--cloud', '--cloud', [CompletionResultType]::ParameterName, 'cloud')
            [CompletionResult]::new('--oss', '--oss', [CompletionResultType]::ParameterName, 'oss')
            [CompletionResult]::new('--approve-for-me', '--approve-for-me', [CompletionResultType]::ParameterName, 'approve-for-me')
            [CompletionResult]::new('--yolo', '--yolo', [CompletionResultType]::ParameterName, 'yolo')
            [CompletionResult]::new('--full-auto', '--full-auto', [CompletionResultType]::ParameterName, 'full-auto')
            [CompletionResult]::new('--dangerously-bypass-approvals-and-sandbox', '--dangerously-bypass-approvals-and-sandbox', [CompletionResultType]::ParameterName, 'dangerously-bypass-approvals-and-sandbox')
            [CompletionResult]::new('--dangerously-bypass-hook-trust', '--dangerously-bypass-hook-trust', [CompletionResultType]::ParameterName, 'dangerously-bypass-hook-trust')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'worktree')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'search')
            [CompletionResult]::new('--no-alt-screen', '--no-alt-screen', [CompletionResultType]::ParameterName, 'no-alt-screen')
            [CompletionResult]::new('--no-daemon', '--no-daemon', [CompletionResultType]::ParameterName, 'no-daemon')
            [CompletionResult]::new('--skip-git-repo-check', '--skip-git-repo-check', [CompletionResultType]::ParameterName, 'skip-git-repo-check')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'trust')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'ephemeral')
            [CompletionResult]::new('--ignore-user-config', '--ignore-user-config', [CompletionResultType]::ParameterName, 'ignore-user-config')
            [CompletionResult]::new('--ignore-rules', '--ignore-rules', [CompletionResultType]::ParameterName, 'ignore-rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'json')
            [CompletionResult]::new('--experimental-json', '--experimental-json', [CompletionResultType]::ParameterName, 'experimental-json')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'last')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'all')
            [CompletionResult]::new('--include-non-interactive', '--include-non-interactive', [CompletionResultType]::ParameterName, 'include-non-interactive')
            [CompletionResult]::new('--uncommitted', '--uncommitted', [CompletionResultType]::ParameterName, 'uncommitted')
            [CompletionResult]::new('--stdio', '--stdio', [CompletionResultType]::ParameterName, 'stdio')
            [CompletionResult]::new('--analytics-default-enabled', '--analytics-default-enabled', [CompletionResultType]::ParameterName, 'analytics-default-enabled')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;resume' {
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'c')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'config')
            [CompletionResult]::new('--enable', '--enable', [CompletionResultType]::ParameterName, 'enable')
            [CompletionResult]::new('--disable', '--disable', [CompletionResultType]::ParameterName, 'disable')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'remote')
            [CompletionResult]::new('--remote-auth-token-env', '--remote-auth-token-env', [CompletionResultType]::ParameterName, 'remote-auth-token-env')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'env')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'i')
            [CompletionResult]::new('--image', '--image', [CompletionResultType]::ParameterName, 'image')
            [CompletionResult]::new('-m', '-m', [CompletionResultType]::ParameterName, 'm')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'model')
            [CompletionResult]::new('--local-provider', '--local-provider', [CompletionResultType]::ParameterName, 'local-provider')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'p')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'profile')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 's')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'sandbox')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'C')
            [CompletionResult]::new('--cd', '--cd', [CompletionResultType]::ParameterName, 'cd')
            [CompletionResult]::new('--add-dir', '--add-dir', [CompletionResultType]::ParameterName, 'add-dir')
            [CompletionResult]::new('-a', '-a', [CompletionResultType]::ParameterName, 'a')
            [CompletionResult]::new('--ask-for-approval', '--ask-for-approval', [CompletionResultType]::ParameterName, 'ask-for-approval')
            [CompletionResult]::new('--thread-source', '--thread-source', [CompletionResultType]::ParameterName, 'thread-source')
            [CompletionResult]::new('--cyber-access-program', '--cyber-access-program', [CompletionResultType]::ParameterName, 'cyber-access-program')
            [CompletionResult]::new('--output-schema', '--output-schema', [CompletionResultType]::ParameterName, 'output-schema')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'color')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'o')
            [CompletionResult]::new('--output-last-message', '--output-last-message', [CompletionResultType]::ParameterName, 'output-last-message')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'base')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'commit')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'title')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'listen')
            [CompletionResult]::new('--code-mode-host', '--code-mode-host', [CompletionResultType]::ParameterName, 'code-mode-host')
            [CompletionResult]::new('--cloud-skills-snapshot', '--cloud-skills-snapshot', [CompletionResultType]::ParameterName, 'cloud-skills-snapshot')
            [CompletionResult]::new('--strict-config', '--strict-config', [CompletionResultType]::ParameterName, 'strict-config')
            [CompletionResult]::new('--cloud', '--cloud', [CompletionResultType]::ParameterName, 'cloud')
            [CompletionResult]::new('--oss', '--oss', [CompletionResultType]::ParameterName, 'oss')
            [CompletionResult]::new('--approve-for-me', '--approve-for-me', [CompletionResultType]::ParameterName, 'approve-for-me')
            [CompletionResult]::new('--yolo', '--yolo', [CompletionResultType]::ParameterName, 'yolo')
            [CompletionResult]::new('--full-auto', '--full-auto', [CompletionResultType]::ParameterName, 'full-auto')
            [CompletionResult]::new('--dangerously-bypass-approvals-and-sandbox', '--dangerously-bypass-approvals-and-sandbox', [CompletionResultType]::ParameterName, 'dangerously-bypass-approvals-and-sandbox')
            [CompletionResult]::new('--dangerously-bypass-hook-trust', '--dangerously-bypass-hook-trust', [CompletionResultType]::ParameterName, 'dangerously-bypass-hook-trust')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'worktree')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'search')
            [CompletionResult]::new('--no-alt-screen', '--no-alt-screen', [CompletionResultType]::ParameterName, 'no-alt-screen')
            [CompletionResult]::new('--no-daemon', '--no-daemon', [CompletionResultType]::ParameterName, 'no-daemon')
            [CompletionResult]::new('--skip-git-repo-check', '--skip-git-repo-check', [CompletionResultType]::ParameterName, 'skip-git-repo-check')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'trust')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'ephemeral')
            [CompletionResult]::new('--ignore-user-config', '--ignore-user-config', [CompletionResultType]::ParameterName, 'ignore-user-config')
            [CompletionResult]::new('--ignore-rules', '--ignore-rules', [CompletionResultType]::ParameterName, 'ignore-rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'json')
            [CompletionResult]::new('--experimental-json', '--experimental-json', [CompletionResultType]::ParameterName, 'experimental-json')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'last')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'all')
            [CompletionResult]::new('--include-non-interactive', '--include-non-interactive', [CompletionResultType]::ParameterName, 'include-non-interactive')
            [CompletionResult]::new('--uncommitted', '--uncommitted', [CompletionResultType]::ParameterName, 'uncommitted')
            [CompletionResult]::new('--stdio', '--stdio', [CompletionResultType]::ParameterName, 'stdio')
            [CompletionResult]::new('--analytics-default-enabled', '--analytics-default-enabled', [CompletionResultType]::ParameterName, 'analytics-default-enabled')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;fork' {
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'c')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'config')
            [CompletionResult]::new('--enable', '--enable', [CompletionResultType]::ParameterName, 'enable')
            [CompletionResult]::new('--disable', '--disable', [CompletionResultType]::ParameterName, 'disable')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'remote')
            [CompletionResult]::new('--remote-auth-token-env', '--remote-auth-token-env', [CompletionResultType]::ParameterName, 'remote-auth-token-env')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'env')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'i')
            [CompletionResult]::new('--image', '--image', [CompletionResultType]::ParameterName, 'image')
            [CompletionResult]::new('-m', '-m', [CompletionResultType]::ParameterName, 'm')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'model')
            [CompletionResult]::new('--local-provider', '--local-provider', [CompletionResultType]::ParameterName, 'local-provider')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'p')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'profile')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 's')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'sandbox')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'C')
            [CompletionResult]::new('--cd', '--cd', [CompletionResultType]::ParameterName, 'cd')
            [CompletionResult]::new('--add-dir', '--add-dir', [CompletionResultType]::ParameterName, 'add-dir')
            [CompletionResult]::new('-a', '-a', [CompletionResultType]::ParameterName, 'a')
            [CompletionResult]::new('--ask-for-approval', '--ask-for-approval', [CompletionResultType]::ParameterName, 'ask-for-approval')
            [CompletionResult]::new('--thread-source', '--thread-source', [CompletionResultType]::ParameterName, 'thread-source')
            [CompletionResult]::new('--cyber-access-program', '--cyber-access-program', [CompletionResultType]::ParameterName, 'cyber-access-program')
            [CompletionResult]::new('--output-schema', '--output-schema', [CompletionResultType]::ParameterName, 'output-schema')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'color')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'o')
            [CompletionResult]::new('--output-last-message', '--output-last-message', [CompletionResultType]::ParameterName, 'output-last-message')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'base')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'commit')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'title')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'listen')
            [CompletionResult]::new('--code-mode-host', '--code-mode-host', [CompletionResultType]::ParameterName, 'code-mode-host')
            [CompletionResult]::new('--cloud-skills-snapshot', '--cloud-skills-snapshot', [CompletionResultType]::ParameterName, 'cloud-skills-snapshot')
            [CompletionResult]::new('--strict-config', '--strict-config', [CompletionResultType]::ParameterName, 'strict-config')
            [CompletionResult]::new('--cloud', '--cloud', [CompletionResultType]::ParameterName, 'cloud')
            [CompletionResult]::new('--oss', '--oss', [CompletionResultType]::ParameterName, 'oss')
            [CompletionResult]::new('--approve-for-me', '--approve-for-me', [CompletionResultType]::ParameterName, 'approve-for-me')
            [CompletionResult]::new('--yolo', '--yolo', [CompletionResultType]::ParameterName, 'yolo')
            [CompletionResult]::new('--full-auto', '--full-auto', [CompletionResultType]::ParameterName, 'full-auto')
            [CompletionResult]::new('--dangerously-bypass-approvals-and-sandbox', '--dangerously-bypass-approvals-and-sandbox', [CompletionResultType]::ParameterName, 'dangerously-bypass-approvals-and-sandbox')
            [CompletionResult]::new('--dangerously-bypass-hook-trust', '--dangerously-bypass-hook-trust', [CompletionResultType]::ParameterName, 'dangerously-bypass-hook-trust')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'worktree')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'search')
            [CompletionResult]::new('--no-alt-screen', '--no-alt-screen', [CompletionResultType]::ParameterName, 'no-alt-screen')
            [CompletionResult]::new('--no-daemon', '--no-daemon', [CompletionResultType]::ParameterName, 'no-daemon')
            [CompletionResult]::new('--skip-git-repo-check', '--skip-git-repo-check', [CompletionResultType]::ParameterName, 'skip-git-repo-check')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'trust')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'ephemeral')
            [CompletionResult]::new('--ignore-user-config', '--ignore-user-config', [CompletionResultType]::ParameterName, 'ignore-user-config')
            [CompletionResult]::new('--ignore-rules', '--ignore-rules', [CompletionResultType]::ParameterName, 'ignore-rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'json')
            [CompletionResult]::new('--experimental-json', '--experimental-json', [CompletionResultType]::ParameterName, 'experimental-json')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'last')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'all')
            [CompletionResult]::new('--include-non-interactive', '--include-non-interactive', [CompletionResultType]::ParameterName, 'include-non-interactive')
            [CompletionResult]::new('--uncommitted', '--uncommitted', [CompletionResultType]::ParameterName, 'uncommitted')
            [CompletionResult]::new('--stdio', '--stdio', [CompletionResultType]::ParameterName, 'stdio')
            [CompletionResult]::new('--analytics-default-enabled', '--analytics-default-enabled', [CompletionResultType]::ParameterName, 'analytics-default-enabled')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;app-server' {
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'c')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'config')
            [CompletionResult]::new('--enable', '--enable', [CompletionResultType]::ParameterName, 'enable')
            [CompletionResult]::new('--disable', '--disable', [CompletionResultType]::ParameterName, 'disable')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'remote')
            [CompletionResult]::new('--remote-auth-token-env', '--remote-auth-token-env', [CompletionResultType]::ParameterName, 'remote-auth-token-env')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'env')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'i')
            [CompletionResult]::new('--image', '--image', [CompletionResultType]::ParameterName, 'image')
            [CompletionResult]::new('-m', '-m', [CompletionResultType]::ParameterName, 'm')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'model')
            [CompletionResult]::new('--local-provider', '--local-provider', [CompletionResultType]::ParameterName, 'local-provider')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'p')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'profile')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 's')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'sandbox')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'C')
            [CompletionResult]::new('--cd', '--cd', [CompletionResultType]::ParameterName, 'cd')
            [CompletionResult]::new('--add-dir', '--add-dir', [CompletionResultType]::ParameterName, 'add-dir')
            [CompletionResult]::new('-a', '-a', [CompletionResultType]::ParameterName, 'a')
            [CompletionResult]::new('--ask-for-approval', '--ask-for-approval', [CompletionResultType]::ParameterName, 'ask-for-approval')
            [CompletionResult]::new('--thread-source', '--thread-source', [CompletionResultType]::ParameterName, 'thread-source')
            [CompletionResult]::new('--cyber-access-program', '--cyber-access-program', [CompletionResultType]::ParameterName, 'cyber-access-program')
            [CompletionResult]::new('--output-schema', '--output-schema', [CompletionResultType]::ParameterName, 'output-schema')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'color')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'o')
            [CompletionResult]::new('--output-last-message', '--output-last-message', [CompletionResultType]::ParameterName, 'output-last-message')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'base')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'commit')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'title')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'listen')
            [CompletionResult]::new('--code-mode-host', '--code-mode-host', [CompletionResultType]::ParameterName, 'code-mode-host')
            [CompletionResult]::new('--cloud-skills-snapshot', '--cloud-skills-snapshot', [CompletionResultType]::ParameterName, 'cloud-skills-snapshot')
            [CompletionResult]::new('--strict-config', '--strict-config', [CompletionResultType]::ParameterName, 'strict-config')
            [CompletionResult]::new('--cloud', '--cloud', [CompletionResultType]::ParameterName, 'cloud')
            [CompletionResult]::new('--oss', '--oss', [CompletionResultType]::ParameterName, 'oss')
            [CompletionResult]::new('--approve-for-me', '--approve-for-me', [CompletionResultType]::ParameterName, 'approve-for-me')
            [CompletionResult]::new('--yolo', '--yolo', [CompletionResultType]::ParameterName, 'yolo')
            [CompletionResult]::new('--full-auto', '--full-auto', [CompletionResultType]::ParameterName, 'full-auto')
            [CompletionResult]::new('--dangerously-bypass-approvals-and-sandbox', '--dangerously-bypass-approvals-and-sandbox', [CompletionResultType]::ParameterName, 'dangerously-bypass-approvals-and-sandbox')
            [CompletionResult]::new('--dangerously-bypass-hook-trust', '--dangerously-bypass-hook-trust', [CompletionResultType]::ParameterName, 'dangerously-bypass-hook-trust')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'worktree')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'search')
            [CompletionResult]::new('--no-alt-screen', '--no-alt-screen', [CompletionResultType]::ParameterName, 'no-alt-screen')
            [CompletionResult]::new('--no-daemon', '--no-daemon', [CompletionResultType]::ParameterName, 'no-daemon')
            [CompletionResult]::new('--skip-git-repo-check', '--skip-git-repo-check', [CompletionResultType]::ParameterName, 'skip-git-repo-check')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'trust')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'ephemeral')
            [CompletionResult]::new('--ignore-user-config', '--ignore-user-config', [CompletionResultType]::ParameterName, 'ignore-user-config')
            [CompletionResult]::new('--ignore-rules', '--ignore-rules', [CompletionResultType]::ParameterName, 'ignore-rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'json')
            [CompletionResult]::new('--experimental-json', '--experimental-json', [CompletionResultType]::ParameterName, 'experimental-json')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'last')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'all')
            [CompletionResult]::new('--include-non-interactive', '--include-non-interactive', [CompletionResultType]::ParameterName, 'include-non-interactive')
            [CompletionResult]::new('--uncommitted', '--uncommitted', [CompletionResultType]::ParameterName, 'uncommitted')
            [CompletionResult]::new('--stdio', '--stdio', [CompletionResultType]::ParameterName, 'stdio')
            [CompletionResult]::new('--analytics-default-enabled', '--analytics-default-enabled', [CompletionResultType]::ParameterName, 'analytics-default-enabled')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;agents' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;login' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;logout' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;mcp' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;mcp-server' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;plugin' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;remote-control' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;completion' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;update' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;doctor' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;sandbox' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;debug' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;queue' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;archive' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;delete' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;migrate-rollouts' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;migrate-nfs-db' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;unarchive' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;exec-server' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;features' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;help' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;responses-api-proxy' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;execpolicy' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'route-codex;stdio-to-uds' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
