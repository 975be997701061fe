// The bar beside every page.

import { signOut } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { hasRole, state } from "./live.js";
import { button } from "./widgets.js";

const PLACES = [
  ["", "Overview", "M4 4h7v7H4zM14 4h6v4h-6zM14 11h6v9h-6zM4 14h7v6H4z"],
  ["chat", "Chat", "M4 5h16v11H10l-4 4v-4H4z", () => state.viewer.is_operator],
  ["sessions", "Sessions", "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4"],
  ["campaigns", "Campaigns", "M5 21V4h14l-3 4.500 3 4.500H5"],
  ["schedules", "Schedules", "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2"],
  ["memory", "Memory", "M6 3h12v18l-6-4-6 4z"],
  ["cost", "Cost", "M4 20h16M7 16v-5M12 16V5M17 16V9"],
  ["rules", "Rules", "M12 3l8 3v6c0 4-3 7.500-8 9-5-1.500-8-5-8-9V6zM9 12l2 2 4-4", () => hasRole("approver")],
  ["audit", "Audit log", "M6 3h9l4 4v14H6zM9 12h7M9 16h7", () => state.viewer.is_operator],
];

function place([name, label, drawing], current) {
  const waiting = !name && state.approvals.length;
  return h(
    "a",
    { key: name, href: `#/${name}`, "aria-current": name === current && "page" },
    h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: drawing })),
    label,
    waiting > 0 && h("span.count", { title: "Approvals that wait" }, waiting),
  );
}

export function shell(current) {
  const { viewer, isConnected } = state;
  const mayAsk = window.Notification?.permission === "default" && hasRole("approver");
  const places = PLACES.filter(([, , , isOffered]) => isOffered?.() ?? true);
  return [
    h(
      ".brand",
      h("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 }),
      h("strong", "Nightdesk"),
      h(`span.pulse.${isConnected ? "" : "lost"}`, { role: "status" }, isConnected ? "Live" : "Reconnecting…"),
    ),
    h("nav", { "aria-label": "Pages" }, places.map((each) => place(each, current))),
    h(
      ".account",
      mayAsk && button("Notify me of approvals", () => Notification.requestPermission(), "notify"),
      h("p.grows", h("strong", viewer.name), h("span", capital(viewer.role))),
      button("Sign out", signOut),
    ),
  ];
}
