const TIMEOUT_SECONDS = 60;

/** Fetch JSON from the service, with a timeout. An error's message is written for the user. */
export async function fetchJson(url, { signal, body } = {}) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 1000 * TIMEOUT_SECONDS);
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(url, { ...post, signal: AbortSignal.any([timeout.signal, signal ?? timeout.signal]) });
    reply = await (response.ok ? response.json() : response.json().catch(() => ({})));
  } catch {
    throw new Error(
      timeout.signal.aborted
        ? `The service did not reply within ${TIMEOUT_SECONDS} seconds. Ask again to retry.`
        : "The service is unreachable. Is squad2 serve still running?",
    );
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw new Error(`Not answered: ${reply.detail ?? `the service returned status ${response.status}`}`);
  return reply;
}
