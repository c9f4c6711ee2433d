// A list of views that follows a list of data. What has not changed is left alone, with its focus and its typing.
import { fill, h } from "./dom.js";
import { jsonText } from "./json.js";

export class KeyedList {
  #items = new Map();
  #create;

  /** `create(data)` gives a view: `{element, update(data)}`. */
  constructor(element, create) {
    this.element = element;
    this.#create = create;
  }

  /** Each of `list` has a `key`. */
  show(list) {
    const before = this.#items;
    this.#items = new Map(list.map((data) => [data.key, this.#updated(before.get(data.key), data)]));
    for (const [key, item] of before) if (!this.#items.has(key)) item.view.element.remove();
    let place = this.element.firstChild;
    for (const { view } of this.#items.values()) {
      if (view.element === place) place = place.nextSibling;
      else this.element.insertBefore(view.element, place);
    }
  }

  #updated(item, data) {
    if (item?.data === data) return item;
    const [view, source] = [item?.view ?? this.#create(data), jsonText(data)];
    if (source !== item?.source) view.update(data);
    return { view, data, source };
  }
}

/** A view that is drawn anew whenever its data changes. */
export function redrawn(draw, selector = "div", attributes = null) {
  const element = h(selector, attributes);
  return { element, update: (data) => fill(element, draw(data)) };
}
