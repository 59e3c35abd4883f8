// The path of this machine's binary, which the package may not have.
const path = require("node:path");

const name = process.platform === "win32" ? "route-codex.exe" : "route-codex";
module.exports = path.join(__dirname, "binaries", `${process.platform}-${process.arch}`, name);
