/**
 * The widgets, one for each question kind. A page links tokens.css and widgets/widgets.css, and then:
 *
 *     const mount = await loadWidget(question.kind);
 *     const widget = mount(element, { question, item, value, onAnswer });
 *     listenForKeys(widget.key);
 *
 * `mount` replaces the children of `element`, which must be in the document. If the element has a height,
 * the dialogue scrolls inside it and the controls stay in view. If its background is not `--page`, give
 * that colour as the CSS property `--behind`. Options:
 *
 *     question   as in the project file: kind, prompt, labels and so on
 *     item       turns and target; for referents also spans and views
 *     value      an answer, whole or in part, to start from or to show
 *     readOnly   show `value` and change nothing
 *     onChange   called with the value after each edit
 *     onAnswer   called with the value when the worker has finished
 *     loadImage  turns an entity's `image` into a URL, or a promise of one
 *
 * The widget has `key(name, event)`, which returns whether it used the key; `value()`; `focus()`; and
 * `help`, a list of [keys, meaning]. It listens to nothing outside its element, so it needs no unmounting.
 */
const MODULES = { choice: "./choice.js", spans: "./spans/spans.js", referents: "./referents/referents.js" };

export async function loadWidget(kind) {
  return (await import(MODULES[kind])).mount;
}
