/** An event as the journal gives it back. */
export const event = (type, fields = {}) => ({ type, at: 0, scope: "", ...fields });

export const runStarted = (fields = {}) =>
  event("run-started", { workflow: "adscaile", base: "main", limits: [], resumed: false, ...fields });

export const started = (key, at = 0) => event("story-started", { key, title: "A title", branch: `work/${key}`, at });

export const standing = (key, outcome, fields = {}) =>
  event("story", { key, title: "A title", outcome, reason: "a reason", settled: true, ...fields });

export const usage = (story, costUsd) => event("usage", { role: "implementer", model: "m", story, costUsd });

export const planned = (key, after = [], files = []) => ({ key, title: `Title of ${key}`, after, files });
