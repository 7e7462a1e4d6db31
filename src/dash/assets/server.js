// Every request, with the token. Storage belongs to one port, which a cookie would not.

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [more]
 */
export function request(path, more = {}) {
  const headers = { authorization: `Bearer ${localStorage.getItem("token")}`, ...more.headers };
  return fetch(path, { ...more, headers });
}

/** Trades the secret in a link for the token, and takes it out of the address bar. */
export async function signIn() {
  const secret = /^#token=(\w*)/.exec(location.hash)?.[1];
  if (secret === undefined) return;
  history.replaceState(null, "", "#/needs");
  const reply = await request("/sign-in", { method: "POST", headers: { authorization: `Bearer ${secret}` } });
  if (reply.ok) localStorage.setItem("token", await reply.text());
}
