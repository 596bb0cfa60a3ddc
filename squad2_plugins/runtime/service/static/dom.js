/** Create an element. Its children are nodes or strings, and a string is never parsed as markup. */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const getElement = (id) => document.getElementById(id);
