// Puts the binary in the launcher's place, so that a start does not wait for Node.
const fs = require("node:fs");
const path = require("node:path");
const binary = require("./binary.js");

// npm links to the launcher. On Windows, and with other installers, a script hands it to Node, which cannot run a binary.
const isLinkedTo = process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/");
const launcher = path.join(__dirname, "bin", "route-codex");

if (isLinkedTo && fs.existsSync(binary)) {
  fs.copyFileSync(binary, `${launcher}.new`);
  fs.renameSync(`${launcher}.new`, launcher);
}
