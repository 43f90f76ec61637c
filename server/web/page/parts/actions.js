// Controls that do something: change the server, or copy a command.
import { address } from "../lib/address.js";
import { AccessError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, failure } from "./layout.js";

/**
 * Says why an action failed, and offers another token if that is the cause.
 * @param {string} title
 * @param {unknown} error
 */
export function actionFailure(title, error) {
  const href = address("token", { back: location.hash });
  return failure(
    title,
    error,
    error instanceof AccessError && h("p", {}, h("a", { href }, "Use another token")),
  );
}

/**
 * Does `act`, and shows in `place` why it failed.
 * @param {Element} place
 * @param {string} title Of the failure.
 * @param {() => Promise<unknown>} act
 */
export async function attempt(place, title, act) {
  place.replaceChildren();
  await act().catch((error) => place.replaceChildren(actionFailure(title, error)));
}

/** @param {string} command */
export function commandToCopy(command) {
  const text = h("pre", { class: "command" }, command);
  const result = h("small", { role: "status" });
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(text);
    // The newer navigator.clipboard is missing on a page that came over plain HTTP.
    result.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl-C";
  });
  return [text, h("div", { class: "actions" }, copy, result)];
}
