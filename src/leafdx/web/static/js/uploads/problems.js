// The list of inputs that were excluded or have warnings.

/** @import {Problem} from "../types.js" */
import { formatMessageParts } from "../../shared/messages.js";
import { translateServerMessage } from "../api.js";
import { h } from "../dom.js";

/**
 * Groups the inputs by reason.
 * @param {Problem[]} problems
 */
export function createProblemList(problems) {
  const groups = Map.groupBy(problems, ({ reason, code }) => translateServerMessage(reason, code));
  const entries = [...groups].map(([reason, group]) => {
    const name = h("strong", group[0].input);
    if (group.length === 1) return h("li", formatMessageParts("app.upload.problem", { name, reason }));
    const summary = h(
      "summary",
      formatMessageParts("app.upload.problems", { name, reason, count: group.length - 1 }),
    );
    return h("li", h("details", summary, h("p.pre-wrap", group.map(({ input }) => input).join("\n"))));
  });
  return h("ul.bullets.small", entries);
}
