// The three likeliest classes of a result, each with the model's description of it.

/** @import {ModelInfo, Result} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { createIcon, h } from "../dom.js";
import { createMeter, createResultSection, rankClasses } from "../results/result-card.js";
import { formatProbability } from "../results/result-description.js";

const CANDIDATE_COUNT = 3;
const DESCRIPTION_FIELDS = ["symptoms", "look_alikes", "confirmation", "management"];

/**
 * An `unknown` result lists its candidates without probabilities, which would overstate them.
 * @param {Result} result
 * @param {ModelInfo["descriptions"]} descriptions
 * @param {(name: string) => boolean} isAllowed
 */
export function createClassDescriptions(result, descriptions, isAllowed) {
  const isUnknown = result.status === "unknown";
  const candidates =
    result.status === "not_a_leaf" ? [] : rankClasses(result, isAllowed).slice(0, CANDIDATE_COUNT);
  const rows = candidates.map(([name, probability]) => {
    const title = translateStarterText(name);
    const paragraphs = DESCRIPTION_FIELDS.filter((field) => descriptions[name]?.[field]).map((field) =>
      h(
        "p",
        h("strong", formatMessage(`app.description.${field}`)),
        " ",
        translateStarterText(descriptions[name][field]),
      ),
    );
    return h(
      "details.candidate",
      { open: name === result.diagnosis },
      h(
        "summary",
        h("span.grow", isUnknown ? title : createMeter(title, formatProbability(probability), probability)),
        createIcon("down"),
      ),
      h("div.stack-compact.small", paragraphs),
    );
  });
  return createResultSection(
    formatMessage(isUnknown ? "app.description.closest" : "app.description.likeliest"),
    rows,
  );
}
