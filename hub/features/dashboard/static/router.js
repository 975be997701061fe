// Reads the address, loads the data of the page that it names, and loads it again after each change.

import { errorMessage, SignedOut } from "./api.js";
import { h, useErrorBoundary, useLayoutEffect, useState } from "./preact.js";
import { refreshes } from "./state.js";
import { Empty, Heading } from "./widgets.js";

/** @import { ComponentChildren } from "preact" */

/**
 * An address such as "#/sessions/abc/diff?before=3". Each navigation makes a new object.
 * @typedef {object} Route
 * @property {string} name The first part of the path.
 * @property {string[]} parts The rest of the path.
 * @property {URLSearchParams} query
 */

/**
 * One stay on a page. It is the same object for each refresh, so a page can cache things under it.
 * @typedef {Route & { refreshIn: (seconds: number) => void }} Visit
 */

/**
 * Fetches a page's data, and gives the page's component with that data.
 * @typedef {(visit: Visit) => Promise<ComponentChildren>} PageLoader
 */

/** @returns {Route} */
function currentRoute() {
  const [place, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = place.split("/");
  return { name, parts, query: new URLSearchParams(query) };
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const onChange = () => setRoute(currentRoute());
    addEventListener("hashchange", onChange);
    return () => removeEventListener("hashchange", onChange);
  }, []);
  return route;
}

/** @param {{ message: string }} props */
export function ErrorPage({ message }) {
  return [h(Heading, { title: "This page cannot be shown" }), h(Empty, { title: message })];
}

/** @param {{ children?: ComponentChildren }} props */
export function ErrorBoundary({ children }) {
  const [error] = useErrorBoundary((caught) => console.error(caught));
  return error ? h(ErrorPage, { message: errorMessage(error) }) : children;
}

/**
 * Gives the page that was loaded last, with its route. The previous page stays until the next one has its data, and a
 * refresh that fails leaves the page as it is.
 * @param {Route} route
 * @param {PageLoader} load
 * @param {boolean} isEnabled While this is false, nothing is loaded.
 * @param {() => void} onSignedOut
 */
export function usePage(route, load, isEnabled, onSignedOut) {
  const [page, setPage] = useState(/** @type {{ route: Route, content: ComponentChildren } | null} */ (null));

  useLayoutEffect(() => {
    if (!isEnabled) return;
    const visit = { ...route, refreshIn };
    let hasLeft = false;
    let isShown = false;
    let isLoading = false;
    let isStale = false;
    let timer = 0;

    /** @param {number} seconds */
    function refreshIn(seconds) {
      clearTimeout(timer);
      timer = setTimeout(refresh, seconds * 1000);
    }

    /** @param {ComponentChildren} content */
    function show(content) {
      if (hasLeft) return;
      isShown = true;
      setPage({ route, content });
    }

    // One load runs at a time. Changes that come meanwhile are caught up in one more.
    async function refresh() {
      isStale = true;
      if (isLoading || (document.hidden && isShown)) return;
      isLoading = true;
      while (isStale && !hasLeft) {
        isStale = false;
        try {
          show(await load(visit));
        } catch (error) {
          if (error instanceof SignedOut) onSignedOut();
          else if (!isShown) show(h(ErrorPage, { message: errorMessage(error) }));
        }
      }
      isLoading = false;
    }

    refreshes.addEventListener("refresh", refresh);
    refresh();
    return () => {
      hasLeft = true;
      refreshes.removeEventListener("refresh", refresh);
    };
  }, [route, load, isEnabled, onSignedOut]);

  return page;
}
