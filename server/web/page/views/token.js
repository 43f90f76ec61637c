// Signing in with a token, and out again.
import { address, go } from "../lib/address.js";
import { AccessError, answerOf, apiUrl, storedToken, storeToken } from "../lib/api.js";
import { h, nodes } from "../lib/dom.js";
import { enumWords } from "../lib/format.js";
import { textField, valuesOf } from "../parts/filters.js";
import { button, card, failure, heading } from "../parts/layout.js";

/** @import { Page } from "../lib/address.js" */

const account = /** @type {HTMLElement} */ (document.getElementById("account"));

/** @param {v1.Token} [token] */
function showAccount(token) {
  const roles = token?.roles.map((role) => enumWords(role, "ROLE")).join(", ");
  const signOut = button("Sign out", () => {
    storeToken("");
    go(location.hash);
  });
  account.replaceChildren(
    ...nodes(
      token && h("a", { href: address("token"), title: `Roles: ${roles}` }, token.name),
      storedToken() !== "" && signOut,
    ),
  );
}

/**
 * Names the stored token in the page's header.
 * @param {AbortSignal} signal
 * @returns {Promise<AccessError | undefined>} Why it may not read, if the server says so.
 */
export async function checkAccess(signal) {
  try {
    showAccount((await answerOf(apiUrl("GetCaller"), signal)).token);
  } catch (error) {
    // The view reports a server that is away.
    if (!(error instanceof AccessError)) return undefined;
    showAccount();
    return error;
  }
  return undefined;
}

/**
 * @param {Page} page
 * @param {AccessError} [refusal] What brought the user here.
 */
export async function showToken({ root, params, signal }, refusal) {
  const refused = refusal && storedToken() !== "";
  const problem = h("div", { class: "stack" }, refused && failure("The server says", refusal));
  const form = h(
    "form",
    { class: "filters" },
    textField("Token", "token", "", { type: "password", required: true, size: "wide" }),
    h("button", { class: "primary" }, "Sign in"),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { token } = valuesOf(form);
    try {
      if (!/^[!-~]+$/.test(token)) throw new Error("A token is one word of plain characters.");
      await answerOf(apiUrl("GetCaller"), signal, { token });
      storeToken(token);
      go(refusal ? location.hash : params.back?.startsWith("#/") ? params.back : "#/");
    } catch (error) {
      problem.replaceChildren(failure("That token cannot be used here", error));
    }
  });
  root.append(
    heading(refused ? "This token cannot read" : "Sign in"),
    card(
      { title: "Give a token", note: "This browser keeps it until you sign out." },
      problem,
      form,
      h(
        "p",
        { class: "muted" },
        "Viewing needs the role read, dropping files needs push too, and accepting a regression " +
          "or retiring a device needs admin. An administrator makes one with:",
      ),
      h("pre", { class: "command" }, "fleetprof admin token create NAME --role read,push"),
    ),
  );
  form.querySelector("input")?.focus();
}
