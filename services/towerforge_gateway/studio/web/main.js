/** The app's entry point: navigation, sign-in and routing. */

import { render } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { call, locked, storeLinkedToken, storeToken } from "./api.js";
import { useLoaded } from "./hooks.js";
import { html, sentence } from "./html.js";
import { Await, ErrorMessage } from "./loading.js";
import { link, useRoute } from "./router.js";
import { Empty } from "./widgets.js";

/** @type {Record<string, () => Promise<{ Page: import("preact").FunctionComponent<any> }>>} */
const PAGES = {
  build: () => import("./build/page.js"),
  levels: () => import("./levels/page.js"),
  model: () => import("./model/page.js"),
  runs: () => import("./runs/page.js"),
  rate: () => import("./rate/page.js"),
  stack: () => import("./stack/page.js"),
};

function Studio() {
  const { page, params } = useRoute();
  const [refused, setRefused] = useState(/** @type {boolean | null} */ (null));
  const [crash] = useErrorBoundary();
  const known = Object.hasOwn(PAGES, page);
  const loaded = useLoaded(async () => (known ? PAGES[page]() : undefined), [page]);
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  // Each page's last URL, so that its state survives a visit to another page.
  const visited = useRef(/** @type {Record<string, string>} */ ({}));
  if (known) visited.current[page] = link(page, params);

  useEffect(() => {
    locked.addEventListener("locked", (event) => setRefused(/** @type {CustomEvent} */ (event).detail));
    call("check-token").catch(() => {});
  }, []);
  useEffect(() => {
    document.title = `${known ? sentence(page) : "Not found"} · Towerforge Studio`;
  }, [page]);

  const content = () => {
    if (refused !== null) return html`<${SignIn} refused=${refused} />`;
    if (crash) return html`<h1>Something broke</h1><${ErrorMessage} error=${crash} again=${() => location.reload()} />`;
    if (!known)
      return html`<h1 class="visually-hidden">Not found</h1><${Empty} title="There is no such page"><a href=${link("build")}>Build a level</a><//>`;
    const reloading = { ...loaded, again: () => location.reload() };
    return html`<${Await} loaded=${reloading} waiting="Loading…">
      ${({ Page }) => html`<${Page} params=${params} />`}
    <//>`;
  };
  return html`
    <header>
      <button type="button" class="skip" onClick=${() => main.current?.focus()}>Skip to the page</button>
      <span class="brand"><img src="/studio/files/app/icon.svg" alt="" /><span>Towerforge</span></span>
      <nav aria-label="Pages">
        ${Object.keys(PAGES).map(
          (name) =>
            html`<a href=${(name !== page && visited.current[name]) || link(name)} aria-current=${name === page ? "page" : undefined}>${sentence(name)}</a>`,
        )}
      </nav>
    </header>
    <main ref=${main} tabindex="-1" class=${refused === null ? page : ""}>${content()}</main>`;
}

/** @param {{ refused: boolean }} props */
function SignIn({ refused }) {
  const submit = (/** @type {any} */ event) => {
    event.preventDefault();
    storeToken(event.target.token.value.trim());
    location.reload();
  };
  return html`<form class="card sign-in" onSubmit=${submit}>
    <h1>This stack has a token</h1>
    <p class="muted">
      Open the link that <code>towerforge up</code> printed, or run <code>towerforge token</code>. Under compose, run${" "}
      <code>docker compose exec gateway towerforge token</code>. The token is kept until this tab closes.
    </p>
    <label class="field">Token<input name="token" type="password" required pattern="\\s*[!-~]+\\s*" autocomplete="current-password" /></label>
    <${ErrorMessage} error=${refused && { message: "That token was refused." }} />
    <button class="primary">Open the studio</button>
  </form>`;
}

storeLinkedToken();
// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => storeLinkedToken() && location.reload());
render(html`<${Studio} />`, document.body);
