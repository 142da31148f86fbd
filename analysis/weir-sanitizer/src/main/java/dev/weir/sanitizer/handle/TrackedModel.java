package dev.weir.sanitizer.handle;

/** A model: an owner of other handles, which leak if they outlive it. */
final class TrackedModel extends Handle {
  final OwnedHandles owned = new OwnedHandles();

  TrackedModel(String id, CurrentEvent currentEvent) {
    super(id, currentEvent);
  }

  @Override
  protected String typeName() {
    return "model";
  }
}
