// The browser's storage, which a notebook's frame and some private windows refuse.

function guarded(name) {
  const attempt = (use, otherwise) => {
    try {
      return use(window[name]);
    } catch {
      return otherwise;
    }
  };
  return {
    keys: () => attempt(Object.keys, []),
    recall: (key) => attempt((storage) => storage.getItem(key), null),
    /** Whether it was kept. */
    remember: (key, text) => attempt((storage) => storage.setItem(key, text) ?? true, false),
  };
}

export const browserStorage = guarded("localStorage");
export const tabStorage = guarded("sessionStorage");
