// Requests to this origin. Each can be cancelled, none waits for ever, and a failure says what the reader can do.
import { ZONE } from "./times.js";

/** How long the service may be silent. It may have to read and analyse an upload before it answers. */
const PATIENCE_MS = { read: 20_000, change: 60_000, upload: 600_000 };
const UNREACHABLE = "Brinell is not answering.";
const UNSURE = "The change may have been made all the same: look before you repeat it.";

/** A request that failed. `signedOut` says that signing in again would mend it. */
class Failure extends Error {
  constructor(message, signedOut = false) {
    super(message);
    this.signedOut = signedOut;
  }
}

/** Resolves to the finished XMLHttpRequest, which unlike fetch reports an upload's progress. */
export function send(method, url, { body, headers = {}, signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const kind = body instanceof FormData ? "upload" : method === "GET" ? "read" : "change";
    let timer;
    const stop = (reason) => {
      reject(reason);
      request.abort();
    };
    const giveUp = () => stop(new Failure(kind === "change" ? `${UNREACHABLE} ${UNSURE}` : UNREACHABLE));
    const wait = () => {
      clearTimeout(timer);
      timer = setTimeout(giveUp, PATIENCE_MS[kind]);
    };
    request.open(method, url);
    // With these headers, the service words its refusals for a page, and counts days as the reader does.
    for (const header of Object.entries({ ...headers, "Brinell-Page": "1", "Brinell-Zone": ZONE })) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => {
      wait();
      onProgress?.(loaded / total);
    };
    request.onprogress = wait;
    request.onerror = giveUp;
    request.onload = () => (request.status < 400 ? resolve(request) : reject(refusal(request, headers)));
    request.onloadend = () => clearTimeout(timer);
    signal?.addEventListener("abort", () => stop(signal.reason));
    request.send(body);
    wait();
  });
}

function refusal(request, headers) {
  if (request.status === 401 && !headers.Authorization) return new Failure("You are signed out.", true);
  const explained = request.getResponseHeader("content-type") === "application/problem+json";
  return new Failure(explained ? JSON.parse(request.responseText).detail : `${UNREACHABLE} (HTTP ${request.status})`);
}

/** A failure as text, with a link where it is mended by signing in. A new tab leaves what was typed in this one. */
export function told(failure, target = "_self") {
  if (!failure.signedOut) return [failure.message];
  const href = `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
  return [`${failure.message} `, Object.assign(document.createElement("a"), { href, target, textContent: "Sign in" })];
}
