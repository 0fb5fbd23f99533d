// Runs before the page's scripts, and tells whether the page still has something to do.
(() => {
  const SHORT_MS = 2000;
  const WORKER_MS = 500; // time for a new worker to start and answer
  const LEAVING_MS = 1000;
  const LONGEST_CHAIN = 10; // a timer that keeps setting itself is a clock, not a delay
  const pending = new Set();
  let chain = 0;
  let changes = 0;

  for (const name of ["setTimeout", "setInterval"]) {
    const set = window[name];
    window[name] = (work, delay, ...rest) => {
      if (typeof work !== "function") return set(work, delay, ...rest);
      const depth = chain + 1;
      const id = set(() => {
        pending.delete(id);
        chain = depth;
        try {
          work.apply(window, rest);
        } finally {
          chain = 0;
        }
      }, delay);
      if (!(delay > SHORT_MS) && depth <= LONGEST_CHAIN) pending.add(id);
      return id;
    };
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    const clear = window[name];
    window[name] = (id) => {
      pending.delete(id);
      clear(id);
    };
  }

  window.Worker = new Proxy(Worker, {
    construct(...call) {
      setTimeout(() => {}, WORKER_MS);
      return Reflect.construct(...call);
    },
  });

  // On a busy machine, the request of a page that is leaving can be slow to appear.
  addEventListener("beforeunload", () => setTimeout(() => {}, LEAVING_MS));

  const observer = new MutationObserver(() => changes++);
  const observe = (root) => observer.observe(root, { subtree: true, childList: true, characterData: true });
  const attach = Element.prototype.attachShadow;
  const roots = [];
  Element.prototype.attachShadow = function (options) {
    const root = attach.call(this, options);
    roots.push(root);
    observe(root);
    return root;
  };
  observe(document);

  const refreshesSoon = () =>
    parseFloat(document.querySelector("meta[http-equiv=refresh i]")?.content) * 1000 <= SHORT_MS;

  // Workers, databases and WebAssembly cannot be watched, but a page that waits for them looks like this.
  const looksEmpty = () =>
    !roots.length && /^(loading.{0,40})?$/is.test(document.body?.innerText.trim() ?? "");

  Object.defineProperty(window, "__citebagState", {
    value: () => {
      let size = 0;
      for (const root of [document.body, ...roots]) size += root?.textContent.trim().length ?? 0;
      const waiting = document.readyState !== "complete" || pending.size > 0 || refreshesSoon() || looksEmpty();
      return { waiting, changes, size };
    },
  });
})();
