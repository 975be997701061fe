// Preact, for the other modules to import.
//
// vendor/preact is the npm package, unchanged; its package.json has the version. To upgrade, replace the folder.
//
// The ES module build of the hooks imports the bare name "preact". A browser resolves that only through an inline
// import map, which the content security policy forbids. So index.html loads the UMD builds, which set two globals.
// Preact 11 has no UMD builds.

/** @type {{ preact: typeof import("preact"), preactHooks: typeof import("preact/hooks") }} */
const { preact, preactHooks } = /** @type {any} */ (globalThis);

export const { createContext, h, render } = preact;
export const { useCallback, useContext, useErrorBoundary, useLayoutEffect, useRef, useState } = preactHooks;
