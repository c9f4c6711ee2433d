// How a call stands, in words and colour. The server names the status.
import { badge } from "./widgets.js";

const LOOKS = {
  queued: ["plain", "pause"],
  running: ["busy", "spinner"],
  waiting: ["warn", "shield"],
  asking: ["warn", "chat"],
  decided: ["plain", "pause"],
  paused: ["warn", "pause"],
  success: ["good", "check"],
  error: ["bad", "cross"],
  rejected: ["plain", "cross"],
  unknown: ["warn", "alert"],
  not_run: ["plain", "pause"],
};

export function statusBadge(status) {
  const element = badge(`call.${status}`, ...(LOOKS[status] ?? []));
  element.classList.add("status");
  return element;
}
