/**
 * Runs in the browser. It changes the page in place and never touches `open`, so the scroll position, the open
 * sections and a selection all stay.
 */
export const LIVE_SCRIPT = `
const lost = document.getElementById("lost");
let version = "";

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const node of [...old.children]) if (node.id && !ids.has(node.id)) node.remove();
  const named = new Map([...old.children].map((node) => [node.id, node]));
  let next = old.firstChild;
  for (const node of wanted) {
    const isAlike = next && !next.id && next.nodeName === node.nodeName;
    const match = node.id ? named.get(node.id) : isAlike && next;
    while (match && next && next !== match && !next.id) {
      const stale = next;
      next = next.nextSibling;
      stale.remove();
    }
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match || node, next);
    if (match) update(match, node);
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "If-None-Match": version }, cache: "no-store" });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(await response.text());
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const opened = [...document.querySelectorAll("details[open]")].map(({ id }) => id);
  update(document.querySelector("main"), fresh.querySelector("main"));
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  document.title = fresh.title;
  version = response.headers.get("ETag");
}

async function follow() {
  try {
    if (!document.hidden) await refresh();
    lost.hidden = true;
  } catch (error) {
    lost.textContent = "Not live. " + (error instanceof TypeError ? "adscaile watch has ended." : error.message);
    lost.hidden = false;
  }
  setTimeout(follow, 1000);
}
setTimeout(follow, 1000);
`;
