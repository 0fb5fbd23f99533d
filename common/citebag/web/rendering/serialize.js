// The page as it is drawn: shadow roots and same-origin frames in place, and what is invisible marked.
(limit) => {
  const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
  const RAW = new Set(["script", "style"]);
  // Never drawn by their own style, so it says nothing. A formula keeps its source in a hidden part.
  const UNJUDGED = new Set(["head", "math", "script", "style"]);
  const BLOCKS = "p,div,ul,ol,dl,pre,table,section,article,figure,blockquote,hr,h1,h2,h3,h4,h5,h6";
  const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  const escape = (text) => text.replace(/[&<>"]/g, (mark) => ESCAPES[mark]);
  // A form's fields hide the form's properties of the same name.
  const get = (node, name) => Reflect.get(Element.prototype, name, node);

  const childrenOf = (node) => {
    if (node instanceof HTMLSlotElement && node.assignedNodes().length) return node.assignedNodes();
    return get(get(node, "shadowRoot") ?? node, "childNodes");
  };
  const isLeftOut = (node, name) =>
    name === "noscript" ||
    (name === "meta" && (node.hasAttribute("charset") || /^content-type$/i.test(node.httpEquiv)));
  const opening = (node, tag, hidden) => {
    let text = `<${tag}`;
    for (const { name, value } of get(node, "attributes")) {
      if (!(hidden && name === "style")) text += ` ${name}="${escape(value)}"`;
    }
    return text + (hidden ? ' style="display:none">' : ">");
  };

  const out = ["<!doctype html>"];
  let size = 0;
  let drawn = 0;
  const write = (text) => {
    size += text.length;
    out.push(text);
  };
  // A stack, because a script can nest elements deeper than calls can go.
  const stack = [[document.documentElement, { judged: true }]];
  while (stack.length) {
    if (size > limit) return [null, location.href];
    const step = stack.pop();
    if (typeof step === "function") {
      step();
      continue;
    }
    const [node, parent] = step;
    const type = node && get(node, "nodeType");
    if (type === Node.TEXT_NODE || type === Node.CDATA_SECTION_NODE) {
      const text = parent.raw ? node.data.replace(/<(?=\/(script|style)|!--)/gi, "<\\") : escape(node.data);
      write(parent.unreadable && text.trim() ? `<span style="display:none">${text}</span>` : text);
    }
    if (type !== Node.ELEMENT_NODE) continue;
    const name = get(node, "localName");
    if (isLeftOut(node, name)) continue;

    const style = parent.judged && !UNJUDGED.has(name) ? getComputedStyle(node) : null;
    const absent = style?.display === "none";
    const veiled = style && style.visibility !== "visible";
    if (style && !absent && !veiled) drawn++;
    const frame = name === "iframe" ? node.contentDocument?.body : null;
    // Only a script can put a block in a paragraph; a parser would end the paragraph there.
    const becomesDiv = frame || (name === "p" && node.querySelector(BLOCKS));
    const tag = becomesDiv ? "div" : name;
    const [start, drawnBefore] = [out.length, drawn];
    write(opening(node, tag, absent));
    if (name === "head") write('<meta charset="utf-8">');
    if (name === "pre" && node.firstChild?.data?.startsWith("\n")) write("\n"); // a parser drops the first
    stack.push(() => {
      // Unlike `display`, `visibility` can be turned on again further in.
      if (veiled && drawn === drawnBefore) out[start] = opening(node, tag, true);
      if (!VOID.has(tag)) write(`</${tag}>`);
    });
    const state = {
      judged: style && !absent,
      raw: RAW.has(name) && node instanceof HTMLElement,
      unreadable: veiled || style?.fontSize === "0px",
    };
    const children = frame ? frame.childNodes : childrenOf(node);
    for (let n = children.length; n--; ) stack.push([children[n], state]);
  }
  return [out.join("").toWellFormed(), location.href];
}
