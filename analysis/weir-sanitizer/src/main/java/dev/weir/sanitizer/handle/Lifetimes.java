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
 * When objects begin and end, and who owns them: the source of {@code leak} and {@code
 * invalid-handle}.
 */
public final class Lifetimes {
  private final CurrentEvent cursor;
  private final Findings findings;
  private final Handles<TrackedModel> models = new Handles<>(new EndedIds());
  private final List<Handles<?>> tables = new ArrayList<>(List.of(models));
  private final OwnedHandles program = new OwnedHandles();

  /** Reports at the cursor's event. */
  public Lifetimes(CurrentEvent cursor, Findings findings) {
    this.cursor = cursor;
    this.findings = findings;
  }

  /** Makes the table for a sort of object that a trace may use without creating it. */
  public <T extends Handle> Handles<T> newTable() {
    return register(new Handles<>(new EndedIds()));
  }

  /** Makes the table for buffers, which a trace must allocate. */
  public <T extends Handle> Handles<T> newBufferTable() {
    return register(new Handles<>(null));
  }

  private <T extends Handle> Handles<T> register(Handles<T> table) {
    tables.add(table);
    return table;
  }

  /** The trace creates an object. Returns the living one whose id it took, which is now leaked. */
  public <T extends Handle> @Nullable T create(Handles<T> table, T handle, @Nullable String model) {
    handle.accountable = true;
    if (model != null) {
      TrackedModel owner = useModel(model, "create");
      if (owner.end() == null) {
        handle.owner = owner;
        owner.holdings.live.add(handle);
      }
    }
    T displaced = table.add(handle);
    if (displaced != null && displaced.accountable) {
      TrackedModel owner = displaced.owner;
      disown(displaced);
      (owner == null ? program : owner.holdings).lose(displaced, 1);
    }
    return displaced;
  }

  /**
   * The trace uses an object that it never created, which therefore cannot leak; or else one that
   * it destroyed long ago.
   */
  public <T extends Handle> T adopt(Handles<T> table, T handle, String action) {
    EndedIds.Answer ended = table.endedLongAgo(handle.id());
    if (ended != EndedIds.Answer.NO) {
      reportLongDestroyed(handle, action, ended == EndedIds.Answer.YES);
    }
    table.add(handle);
    return handle;
  }

  private void reportLongDestroyed(Handle handle, String action, boolean certain) {
    String what = handle.sort() + " " + brief(handle.id());
    Call call = cursor.call(action);
    Occurrence sighting =
        certain
            ? new Occurrence(FindingKind.INVALID_HANDLE, call, () -> what + misuse(action))
                .fix(() -> "destroy it once, after its last use")
            : new Occurrence(
                    FindingKind.NOT_MODELLED,
                    call,
                    () ->
                        what
                            + " is either new or was destroyed too long ago to be remembered, so a use after that would be missed")
                .warningIf(true)
                .fix(() -> "write a `" + handle.sort() + "_create` for each new one");
    findings.add(sighting.about(handle.sort()));
  }

  private static String misuse(String action) {
    return action.equals("destroy") ? " is destroyed twice" : " is used after it was destroyed";
  }

  /** The trace destroys or frees a living object. */
  public <T extends Handle> void end(Handles<T> table, T handle, String action) {
    handle.endAt(cursor.call(action));
    disown(handle);
    table.end(handle);
  }

  /**
   * Reports that the current event names a destroyed object, and says whether that is suppressed.
   */
  public boolean reportDestroyed(Handle handle, String action) {
    Call end = Objects.requireNonNull(handle.end());
    String what = handle.sort() + " " + brief(handle.id());
    return Findings.Fate.SUPPRESSED
        == findings.add(
            new Occurrence(
                    FindingKind.INVALID_HANDLE, cursor.call(action), () -> what + misuse(action))
                .against(end)
                .about(handle.sort())
                .fix(() -> "destroy it once, after its last use, and not at " + where(end)));
  }

  /** Handles {@code model_create}. */
  public void createModel(String id) {
    TrackedModel displaced = create(models, new TrackedModel(id, cursor), null);
    if (displaced != null) {
      List.copyOf(displaced.holdings.live).forEach(Lifetimes::disown);
      displaced.holdings.lost.values().forEach(lost -> program.lose(lost.first(), lost.count()));
    }
  }

  /** Handles {@code model_destroy}. */
  public void destroyModel(String id) {
    TrackedModel model = useModel(id, "destroy");
    if (model.end() == null) {
      end(models, model, "destroy");
      Call call = cursor.call("destroy");
      String when = "model " + brief(id) + " is destroyed";
      for (Handle handle : List.copyOf(model.holdings.live)) {
        disown(handle);
        reportLeak(handle, 1, call, when);
      }
      reportLost(model.holdings, call, when);
    }
  }

  /**
   * Reports what was made before the exit and never released. It is called at the trace's end,
   * since a program's shutdown hooks may release things after its {@code exit} is written.
   */
  public void reportLeaksAt(Call exit) {
    String when = "the program exits";
    var leaked = new ArrayList<Handle>();
    for (Handles<?> table : tables) {
      for (Handle handle : table.allLive()) {
        if (handle.accountable && handle.line() < exit.line()) {
          leaked.add(handle);
        }
      }
    }
    leaked.sort(Comparator.comparingLong(Handle::line));
    leaked.forEach(handle -> reportLeak(handle, 1, exit, when));
    reportLost(program, exit, when);
    models.allLive().forEach(model -> reportLost(model.holdings, exit, when));
  }

  private TrackedModel useModel(String id, String action) {
    TrackedModel model = models.live(id);
    if (model != null) {
      return model;
    }
    model = models.ended(id);
    if (model == null) {
      return adopt(models, new TrackedModel(id, cursor), action);
    }
    reportDestroyed(model, action);
    return model;
  }

  private void reportLost(OwnedHandles holdings, Call call, String when) {
    holdings.lost.values().forEach(lost -> reportLeak(lost.first(), lost.count(), call, when));
    holdings.lost.clear();
  }

  private void reportLeak(Handle handle, long count, Call call, String when) {
    handle.accountable = false;
    var allocation = handle.allocation();
    findings.add(
        new Occurrence(
                FindingKind.LEAK,
                call,
                () -> handle.sort() + " " + brief(handle.id()) + " is still alive when " + when)
            .warningIf(true)
            .against(handle.creation())
            .in(allocation == null ? null : handle.id(), allocation)
            .about(handle.sort())
            .times(count)
            .fix(() -> "release it before " + when));
  }

  private static void disown(Handle handle) {
    if (handle.owner != null) {
      handle.owner.holdings.live.remove(handle);
      handle.owner = null;
    }
  }
}
