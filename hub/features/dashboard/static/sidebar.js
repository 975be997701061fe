// The bar beside every page. On a phone it is above the page.

import { signOut } from "./api.js";
import { Button } from "./button.js";
import { capitalize } from "./format.js";
import { h, useLayoutEffect, useRef } from "./preact.js";
import { useHub, useIsApprover, useIsOperator } from "./state.js";

/** @typedef {{ name: string, label: string, icon: string, needs?: "approver" | "operator" }} MenuEntry */

/** @type {MenuEntry[]} */
const MENU = [
  { name: "", label: "Overview", icon: "M4 4h7v7H4zM14 4h6v4h-6zM14 11h6v9h-6zM4 14h7v6H4z" },
  { name: "chat", label: "Chat", icon: "M4 5h16v11H10l-4 4v-4H4z", needs: "operator" },
  { name: "sessions", label: "Sessions", icon: "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4" },
  { name: "campaigns", label: "Campaigns", icon: "M5 21V4h14l-3 4.500 3 4.500H5" },
  { name: "schedules", label: "Schedules", icon: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2" },
  { name: "memory", label: "Memory", icon: "M6 3h12v18l-6-4-6 4z" },
  { name: "cost", label: "Cost", icon: "M4 20h16M7 16v-5M12 16V5M17 16V9" },
  {
    name: "rules",
    label: "Rules",
    icon: "M12 3l8 3v6c0 4-3 7.500-8 9-5-1.500-8-5-8-9V6zM9 12l2 2 4-4",
    needs: "approver",
  },
  { name: "audit", label: "Audit log", icon: "M6 3h9l4 4v14H6zM9 12h7M9 16h7", needs: "operator" },
];

/** @param {{ entry: MenuEntry, isCurrent: boolean }} props */
function MenuLink({ entry, isCurrent }) {
  const { approvals } = useHub();
  const showsCount = entry.name === "" && approvals.length > 0;
  return h(
    "a",
    { href: `#/${entry.name}`, "aria-current": isCurrent ? "page" : undefined },
    h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: entry.icon })),
    entry.label,
    showsCount && h("span", { class: "count", title: "Approvals that wait" }, approvals.length),
  );
}

/** @param {{ current: string }} props */
function Menu({ current }) {
  const rights = { approver: useIsApprover(), operator: useIsOperator() };
  const entries = MENU.filter(({ needs }) => !needs || rights[needs]);
  const menu = useRef(/** @type {HTMLElement | null} */ (null));

  // On a phone the menu scrolls sideways, and the current page's link is brought to the middle.
  useLayoutEffect(() => {
    const link = menu.current?.querySelector("[aria-current]");
    if (!(link instanceof HTMLElement)) return;
    menu.current?.scrollTo(link.offsetLeft - innerWidth / 2 + link.offsetWidth / 2, 0);
  }, [current]);

  return h(
    "nav",
    { ref: menu, "aria-label": "Pages" },
    entries.map((entry) => h(MenuLink, { key: entry.name, entry, isCurrent: entry.name === current })),
  );
}

/** @param {{ current: string }} props */
export function Sidebar({ current }) {
  const { viewer, isConnected } = useHub();
  const isApprover = useIsApprover();
  const offersNotifications = isApprover && window.Notification?.permission === "default";
  const askPermission = () => Notification.requestPermission();
  return [
    h(
      "div",
      { class: "brand" },
      h("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 }),
      h("strong", null, "Nightdesk"),
      h(
        "span",
        { class: isConnected ? "pulse" : "pulse lost", role: "status" },
        isConnected ? "Live" : "Reconnecting…",
      ),
    ),
    h(Menu, { current }),
    h(
      "div",
      { class: "account" },
      offersNotifications && h(Button, { label: "Notify me of approvals", action: askPermission, kind: "notify" }),
      viewer && h("p", { class: "grows" }, h("strong", null, viewer.name), h("span", null, capitalize(viewer.role))),
      h(Button, { label: "Sign out", action: signOut }),
    ),
  ];
}
