#!/usr/bin/env node
// The installed command. npm does not put a dependency's `bun` on PATH, so Node finds it and hands over.
const { spawn } = require("node:child_process");
const { statSync } = require("node:fs");
const { constants } = require("node:os");
const { dirname, join } = require("node:path");

// A project's own .env and bunfig.toml must not reach the runner, and the runner must not outlive this process.
const FLAGS = require("./bun-flags.json");
const ROOT = join(__dirname, "..", "..");
// Bun's package ships a few lines of text in the program's place, until its install script replaces them.
const PLACEHOLDER_BYTES = 100_000;

function refuse(message) {
  console.error(`adscaile: ${message}`);
  process.exit(2);
}

function bunPackage() {
  try {
    return require.resolve("bun/package.json");
  } catch {
    return refuse(`its dependencies are not installed. Run \`npm install\` in ${ROOT}.`);
  }
}

const manifest = bunPackage();
const bun = join(dirname(manifest), require(manifest).bin.bun);
if ((statSync(bun, { throwIfNoEntry: false })?.size ?? 0) < PLACEHOLDER_BYTES) {
  refuse(`Bun is missing, because its install script was skipped. Run \`node install.js\` in ${dirname(manifest)}.`);
}

const child = spawn(bun, [...FLAGS, join(__dirname, "main.ts"), ...process.argv.slice(2)], { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("error", (error) => refuse(`cannot start ${bun}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
