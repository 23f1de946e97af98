/** For the host agent, in the server's instructions and in each slash command. */
export const HOW_TO_DRIVE = `adScaile runs the checks, keeps the branch and decides what comes next. Each reply has the run's \`status\` and,
while it waits, a \`directive\`. Act on it until the status is \`done\` or \`failed\`:

- \`dispatch\` or \`parallel_dispatch\`: give each dispatch's \`message\` to a fresh subagent, and tell it to work in
  \`folder\` and nowhere else. Several may work at once. With \`readOnly\`, it must change nothing. Then call
  \`workflow_step\` with each \`id\` and the subagent's last message, unchanged, as \`answer\`.
- \`user_approve\`: show the text to the person, and ask them. Never decide for them. Pass what they say to
  \`workflow_step\` as \`decision\`. If that is refused, tell them the command to type, and once they have, call
  \`workflow_step\` with only the run.
- Paused with no directive: tell the person the \`reason\`. When they want to go on, call \`workflow_step\` with only the run.

At the end, tell the person the outcome and the \`next\` command. Do not merge, and do not edit their checkout.`;
