package dev.weir.sanitizer.handle;

import static dev.weir.sanitizer.finding.Phrases.brief;
import static dev.weir.sanitizer.finding.Phrases.where;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tracks when handles are created and destroyed, and which model owns them. It reports {@code leak}
 * and {@code invalid-handle}.
 */
public final class Lifetimes {
  private final CurrentEvent currentEvent;
  private final Findings findings;
  private final HandleRegistry<TrackedModel> models = new HandleRegistry<>(new EndedIds());
  private final List<HandleRegistry<?>> registries = new ArrayList<>(List.of(models));
  private final OwnedHandles ownedByProgram = new OwnedHandles();

  /** Reports its findings at the current event. */
  public Lifetimes(CurrentEvent currentEvent, Findings findings) {
    this.currentEvent = currentEvent;
    this.findings = findings;
  }

  /** Creates the registry for a type of handle that a trace may use without creating it. */
  public <T extends Handle> HandleRegistry<T> newRegistry() {
    return register(new HandleRegistry<>(new EndedIds()));
  }

  /** Creates the registry for buffers, which a trace must allocate before it uses them. */
  public <T extends Handle> HandleRegistry<T> newBufferRegistry() {
    return register(new HandleRegistry<>(null));
  }

  private <T extends Handle> HandleRegistry<T> register(HandleRegistry<T> registry) {
    registries.add(registry);
    return registry;
  }

  /**
   * Registers a handle that the trace creates. If a live handle had the same id, that one is
   * <em>displaced</em>: nothing can release it any more, so it leaks.
   *
   * @return the displaced handle, or null
   */
  public <T extends Handle> @Nullable T create(
      HandleRegistry<T> registry, T handle, @Nullable String model) {
    handle.mayLeak = true;
    if (model != null) {
      TrackedModel owner = useModel(model, "create");
      if (!owner.hasEnded()) {
        handle.owner = owner;
        owner.owned.live.add(handle);
      }
    }
    T displaced = registry.add(handle);
    if (displaced != null && displaced.mayLeak) {
      TrackedModel owner = displaced.owner;
      disown(displaced);
      (owner == null ? ownedByProgram : owner.owned).addDisplaced(displaced, 1);
    }
    return displaced;
  }

  /**
   * Registers a handle that the trace uses without having created it, and which therefore cannot
   * leak. Reports the use if the id was destroyed long ago.
   */
  public <T extends Handle> T createImplicitly(
      HandleRegistry<T> registry, T handle, String action) {
    EndedIds.Membership ended = registry.endedLongAgo(handle.id());
    if (ended != EndedIds.Membership.NO) {
      reportLongDestroyed(handle, action, ended == EndedIds.Membership.YES);
    }
    registry.add(handle);
    return handle;
  }

  private void reportLongDestroyed(Handle handle, String action, boolean certain) {
    String what = handle.typeName() + " " + brief(handle.id());
    Call call = currentEvent.call(action);
    Occurrence occurrence =
        certain
            ? new Occurrence(FindingKind.INVALID_HANDLE, call, () -> what + describeMisuse(action))
                .withFix(() -> "destroy it once, after its last use")
            : new Occurrence(
                    FindingKind.NOT_MODELLED,
                    call,
                    () ->
                        what
                            + " is either new or was destroyed too long ago to be remembered, so a use after that would be missed")
                .warningIf(true)
                .withFix(() -> "write a `" + handle.typeName() + "_create` for each new one");
    findings.add(occurrence.withTopic(handle.typeName()));
  }

  private static String describeMisuse(String action) {
    return action.equals("destroy") ? " is destroyed twice" : " is used after it was destroyed";
  }

  /** Records that the current event destroys or frees a live handle. */
  public <T extends Handle> void end(HandleRegistry<T> registry, T handle, String action) {
    handle.endAt(currentEvent.call(action));
    disown(handle);
    registry.end(handle);
  }

  /**
   * Reports that the current event names a destroyed handle, and returns whether that finding is
   * suppressed.
   */
  public boolean reportDestroyed(Handle handle, String action) {
    Call end = Objects.requireNonNull(handle.end());
    String what = handle.typeName() + " " + brief(handle.id());
    return Findings.Disposition.SUPPRESSED
        == findings.add(
            new Occurrence(
                    FindingKind.INVALID_HANDLE,
                    currentEvent.call(action),
                    () -> what + describeMisuse(action))
                .withOther(end)
                .withTopic(handle.typeName())
                .withFix(() -> "destroy it once, after its last use, and not at " + where(end)));
  }

  /** Handles {@code model_create}. */
  public void createModel(String id) {
    TrackedModel displaced = create(models, new TrackedModel(id, currentEvent), null);
    if (displaced != null) {
      List.copyOf(displaced.owned.live).forEach(Lifetimes::disown);
      for (OwnedHandles.DisplacedGroup group : displaced.owned.displacedGroups.values()) {
        ownedByProgram.addDisplaced(group.first(), group.count());
      }
    }
  }

  /** Handles {@code model_destroy}. */
  public void destroyModel(String id) {
    TrackedModel model = useModel(id, "destroy");
    if (!model.hasEnded()) {
      end(models, model, "destroy");
      Call call = currentEvent.call("destroy");
      String when = "model " + brief(id) + " is destroyed";
      for (Handle handle : List.copyOf(model.owned.live)) {
        disown(handle);
        reportLeak(handle, 1, call, when);
      }
      reportDisplaced(model.owned, call, when);
    }
  }

  /**
   * Reports what was created before the exit and never released. It is called at the end of the
   * trace, since a program's shutdown hooks may release things after its {@code exit} is written.
   */
  public void reportLeaksAt(Call exit) {
    String when = "the program exits";
    var leaked = new ArrayList<Handle>();
    for (HandleRegistry<?> registry : registries) {
      for (Handle handle : registry.allLive()) {
        if (handle.mayLeak && handle.line() < exit.line()) {
          leaked.add(handle);
        }
      }
    }
    leaked.sort(Comparator.comparingLong(Handle::line));
    leaked.forEach(handle -> reportLeak(handle, 1, exit, when));
    reportDisplaced(ownedByProgram, exit, when);
    models.allLive().forEach(model -> reportDisplaced(model.owned, exit, when));
  }

  private TrackedModel useModel(String id, String action) {
    TrackedModel model = models.live(id);
    if (model != null) {
      return model;
    }
    model = models.ended(id);
    if (model == null) {
      return createImplicitly(models, new TrackedModel(id, currentEvent), action);
    }
    reportDestroyed(model, action);
    return model;
  }

  private void reportDisplaced(OwnedHandles owned, Call call, String when) {
    for (OwnedHandles.DisplacedGroup group : owned.displacedGroups.values()) {
      reportLeak(group.first(), group.count(), call, when);
    }
    owned.displacedGroups.clear();
  }

  private void reportLeak(Handle handle, long count, Call call, String when) {
    handle.mayLeak = false;
    var allocation = handle.allocation();
    findings.add(
        new Occurrence(
                FindingKind.LEAK,
                call,
                () ->
                    handle.typeName() + " " + brief(handle.name()) + " is still alive when " + when)
            .warningIf(true)
            .withOther(handle.creation())
            .withBuffer(allocation == null ? null : handle.id(), allocation)
            .withLabel(
                allocation == null || handle.name().equals(handle.id()) ? null : handle.name())
            .withTopic(handle.typeName())
            .withCount(count)
            .withFix(() -> "release it before " + when));
  }

  private static void disown(Handle handle) {
    if (handle.owner != null) {
      handle.owner.owned.live.remove(handle);
      handle.owner = null;
    }
  }
}
