package dev.weir.sanitizer.handle;

/** An owner of other objects. */
final class TrackedModel extends Handle {
  final OwnedHandles holdings = new OwnedHandles();

  TrackedModel(String id, CurrentEvent cursor) {
    super(id, cursor);
  }

  @Override
  protected String sort() {
    return "model";
  }
}
