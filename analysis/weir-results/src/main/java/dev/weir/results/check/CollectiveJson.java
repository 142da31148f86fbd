package dev.weir.results.check;

import static dev.weir.results.check.FindingsJson.constantNamed;
import static dev.weir.results.check.FindingsJson.unlessEmpty;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.sanitizer.collective.result.CallArguments;
import dev.weir.sanitizer.collective.result.CallArguments.EqualTensors;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.MatchCoverage;
import dev.weir.sanitizer.collective.result.RankLane;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankState;
import dev.weir.trace.RankEvent.Operand;
import dev.weir.trace.RankEvent.ThreadState;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes and reads the parts of the JSON report that come from matching collectives. */
public final class CollectiveJson {
  private CollectiveJson() {}

  /** Adds the evidence to the fields of its finding, and returns them all. */
  public static Members addTo(Members fields, CollectiveEvidence evidence) {
    return fields
        .putIfNotNull("odd_ranks", unlessEmpty(RankRoles.atFault(evidence)))
        .put("sides", evidence.sides().stream().map(CollectiveJson::fieldsOf).toList())
        .putIfNotNull("diverged_at", listOf(evidence.divergedAt(), CollectiveJson::fieldsOf));
  }

  /** The evidence of a finding that has the field {@code sides}. */
  static CollectiveEvidence readEvidence(Json finding) {
    return new CollectiveEvidence(
        read(finding.get("sides"), CollectiveJson::side),
        read(finding.get("diverged_at"), CollectiveJson::side));
  }

  static Members fieldsOf(CollectiveSummary summary) {
    return new Members()
        .put("calls", summary.coverage().calls())
        .put("unmatched", summary.coverage().unmatched())
        .putIfNotNull("notes", unlessEmpty(summary.coverage().notes()))
        .putIfNotNull("ranks", listOf(summary.ranks(), CollectiveJson::fieldsOf))
        .putIfNotNull("lanes", listOf(summary.lanes(), CollectiveJson::fieldsOf));
  }

  static CollectiveSummary readSummary(Json json) {
    return new CollectiveSummary(
        new MatchCoverage(
            json.get("calls").count(), json.get("unmatched").count(), json.get("notes").strings()),
        read(json.get("ranks"), CollectiveJson::rankState),
        read(json.get("lanes"), CollectiveJson::lane));
  }

  private static Members fieldsOf(RankSide side) {
    Members fields =
        new Members()
            .put("ranks", side.ranks())
            .put("role", side.role().toString())
            .put("file", side.trace());
    return addCall(fields, side.call())
        .putIfNotNull("waits_for", unlessEmpty(side.waitsFor()))
        .putIfNotNull("before", listOf(side.before(), CollectiveJson::fieldsOf))
        .putIfNotNull("after", listOf(side.after(), CollectiveJson::fieldsOf));
  }

  private static RankSide side(Json json) {
    List<Integer> ranks = read(json.get("ranks"), Json::intCount);
    if (ranks.isEmpty()) {
      throw json.get("ranks").unexpectedValue("a list of at least one rank");
    }
    return new RankSide(
        constantNamed(RankSide.Role.values(), json.get("role")),
        ranks,
        json.get("file").string(),
        call(json),
        read(json.get("waits_for"), Json::intCount),
        read(json.get("before"), CollectiveJson::call),
        read(json.get("after"), CollectiveJson::call));
  }

  private static Members fieldsOf(CollectiveCall call) {
    return addCall(new Members(), call);
  }

  private static Members addCall(Members fields, CollectiveCall call) {
    CallArguments values = call.values();
    return fields
        .put("line", call.line())
        .put("name", call.name())
        .putIfNotNull("arguments", call.arguments().isEmpty() ? null : call.arguments())
        .putIfNotNull("reduction", values.reduction())
        .putIfNotNull("root", values.root())
        .putIfNotNull("peer", values.peer())
        .putIfNotNull("tag", values.tag() == 0 ? null : values.tag())
        .putIfNotNull("inputs", listOf(values.inputs(), CollectiveJson::fieldsOf))
        .putIfNotNull("outputs", listOf(values.outputs(), CollectiveJson::fieldsOf))
        .put("group", call.group())
        .putIfNotNull("seq", call.seq() == 0 ? null : call.seq())
        .putIfNotNull("site", unlessEmpty(call.site()));
  }

  private static CollectiveCall call(Json json) {
    return new CollectiveCall(
        json.get("line").count(),
        json.get("group").string(),
        json.get("seq").countOrZero(),
        json.get("name").string(),
        Objects.requireNonNullElse(json.get("arguments").optionalString(), ""),
        new CallArguments(
            json.get("reduction").optionalString(),
            json.get("root").isNull() ? null : json.get("root").intCount(),
            json.get("peer").isNull() ? null : json.get("peer").intCount(),
            json.get("tag").isNull() ? 0 : FindingsJson.signedLong(json.get("tag")),
            read(json.get("inputs"), CollectiveJson::tensors),
            read(json.get("outputs"), CollectiveJson::tensors)),
        json.get("site").strings());
  }

  private static Members fieldsOf(EqualTensors tensors) {
    return new Members()
        .putIfNotNull("dtype", tensors.tensor().dtype())
        .putIfNotNull("shape", tensors.tensor().shape())
        .put("count", tensors.count());
  }

  private static EqualTensors tensors(Json json) {
    Json shape = json.get("shape");
    return new EqualTensors(
        new Operand(
            json.get("dtype").optionalString(), shape.isNull() ? null : read(shape, Json::count)),
        json.get("count").intCount());
  }

  private static Members fieldsOf(RankState state) {
    CollectiveCall last = state.last();
    return new Members()
        .put("rank", state.rank())
        .putIfNotNull("world", state.world())
        .put("file", state.trace())
        .put("status", state.status().toString())
        .put("calls", state.calls())
        .putIfNotNull("last", last == null ? null : fieldsOf(last))
        .putIfNotNull("waits_for", unlessEmpty(state.waitsFor()))
        .putIfNotNull("threads", listOf(state.threads(), CollectiveJson::fieldsOf));
  }

  private static RankState rankState(Json json) {
    return new RankState(
        json.get("file").string(),
        json.get("world").optionalString(),
        json.get("rank").intCount(),
        constantNamed(RankState.Status.values(), json.get("status")),
        json.get("calls").count(),
        json.get("last").isNull() ? null : call(json.get("last")),
        read(json.get("threads"), CollectiveJson::thread),
        read(json.get("waits_for"), Json::intCount));
  }

  private static Members fieldsOf(ThreadState thread) {
    return new Members()
        .putIfNotNull("name", thread.thread())
        .putIfNotNull("site", unlessEmpty(thread.site()))
        .putIfNotNull("waits", unlessEmpty(thread.waits()))
        .putIfNotNull("timed", thread.timed() ? true : null)
        .putIfNotNull("idle", thread.idle() ? true : null);
  }

  private static ThreadState thread(Json json) {
    return new ThreadState(
        json.get("name").optionalString(),
        json.get("site").strings(),
        read(json.get("waits"), Json::count),
        Boolean.TRUE.equals(json.get("timed").value()),
        Boolean.TRUE.equals(json.get("idle").value()));
  }

  private static Members fieldsOf(RankLane lane) {
    return new Members()
        .put("ranks", lane.ranks())
        .putIfNotNull("world", lane.world())
        .putIfNotNull("odd", lane.odd() ? true : null)
        .put("calls", lane.calls())
        .putIfNotNull("recent", listOf(lane.recent(), CollectiveJson::fieldsOf));
  }

  private static RankLane lane(Json json) {
    return new RankLane(
        json.get("world").optionalString(),
        read(json.get("ranks"), Json::intCount),
        Boolean.TRUE.equals(json.get("odd").value()),
        json.get("calls").count(),
        read(json.get("recent"), CollectiveJson::call));
  }

  private static <T> @Nullable List<?> listOf(List<T> items, Function<T, Members> writer) {
    return unlessEmpty(items.stream().map(writer).toList());
  }

  private static <T> List<T> read(Json list, Function<Json, T> reader) {
    return list.items().stream().map(reader).toList();
  }
}
