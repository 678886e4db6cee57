// Put in front of every widget's script.

/** A new element at the end of `parent`. Properties are assigned, so text stays text. */
function add(parent, tag, className = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }, properties));
}

/** Call `update` now, and whenever one of the named traits changes. */
function follow(model, names, update) {
  for (const name of names) model.on(`change:${name}`, update);
  update();
}

function report(model, name, value) {
  model.set(name, value);
  model.save_changes();
}

/**
 * If a busy browser takes over two seconds to load a widget's script, anywidget drops all that the
 * kernel sends to that widget from then on. In that case, listen past it and ask for the state again.
 * No public call shows that state or ends it, so this uses ipywidgets' own message handler, which
 * anywidget wraps. `tests/browser/test_lab.py` fails if either library changes that.
 */
function keepListening({ model }) {
  model.widget_manager.get_model(model.get("own_id")).then((own) =>
    own._handle_comm_msg({ content: { data: {} } }).catch(() => {
      const plain = Object.getPrototypeOf(Object.getPrototypeOf(own));
      own.comm.on_msg(plain._handle_comm_msg.bind(own));
      own.comm.send({ method: "request_state" }, {});
    }),
  );
}
