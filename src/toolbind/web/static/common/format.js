// Numbers, times and calls as short text.
import { language, t } from "./i18n.js";
import { entriesOf, isObject, jsonText } from "./json.js";

export function duration(seconds) {
  if (seconds == null) return "";
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return `${seconds.toFixed(seconds < 100 ? 1 : 0)} s`;
}

export function count(number) {
  return (number ?? 0).toLocaleString(language);
}

/** Nothing for a cost that is unknown, or zero. */
export function money(dollars) {
  if (!dollars) return "";
  const digits = dollars < 1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString(language, { style: "currency", currency: "USD", ...digits });
}

export function moment(epochSeconds) {
  return new Date(epochSeconds * 1000).toLocaleString(language, { dateStyle: "medium", timeStyle: "medium" });
}

export function ago(epochSeconds) {
  const minutes = Math.floor((Date.now() / 1000 - epochSeconds) / 60);
  const relative = new Intl.RelativeTimeFormat(language, { style: "short" });
  if (minutes < 1) return t("time.now");
  if (minutes < 60) return relative.format(-minutes, "minute");
  if (minutes < 24 * 60) return relative.format(-Math.floor(minutes / 60), "hour");
  return new Date(epochSeconds * 1000).toLocaleDateString(language, { dateStyle: "medium" });
}

/** `city="北京", days=3` */
export function argumentLine(args, limit = 300) {
  const line = isObject(args)
    ? entriesOf(args)
        .map(([name, value]) => `${name}=${jsonText(value)}`)
        .join(", ")
    : String(args ?? "");
  return line.slice(0, limit);
}
