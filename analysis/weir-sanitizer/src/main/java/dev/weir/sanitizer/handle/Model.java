package dev.weir.sanitizer.handle;

/** An owner of other objects. */
final class Model extends Handle {
  final Holdings holdings = new Holdings();

  Model(String id, Cursor cursor) {
    super(id, cursor);
  }

  @Override
  protected String sort() {
    return "model";
  }
}
