package dev.weir.dump.format;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.dump.format.Provenance.Input;
import dev.weir.dump.format.Provenance.Producer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes and parses the fields of an index line that say where its tensor came from.
 *
 * <p>The lines of an index repeat a few call stacks and paths many times, so the results of one
 * instance share equal values. Not thread-safe.
 */
final class ProvenanceJson {
  /** Most names occur in only a few neighbouring lines, so the table starts afresh at this size. */
  private static final int MAX_SHARED = 1 << 15;

  private final Map<Object, Object> shared = new HashMap<>();

  /** Adds a provenance's fields to a line. */
  static Members addTo(Members line, Provenance provenance) {
    Producer producer = provenance.producer();
    Lineage lineage = provenance.lineage();
    return line.put("site", provenance.site())
        .putIfNotNull("buffer", provenance.buffer())
        .putIfNotNull("offset", provenance.buffer() == null ? null : provenance.offset())
        .putIfNotNull("stream", provenance.stream())
        .putIfNotNull("trace_line", provenance.traceLine() == 0 ? null : provenance.traceLine())
        .putIfNotNull("producer", producer == null ? null : toJson(producer))
        .putIfNotNull("role", nameOf(provenance.role()))
        .putIfNotNull("module", provenance.module())
        .putIfNotNull("phase", nameOf(provenance.phase()))
        .putIfNotNull("lineage", lineage == null ? null : toJson(lineage))
        .putIfNotNull("requires_grad", provenance.requiresGrad() ? true : null);
  }

  static Members toJson(Producer producer) {
    return new Members()
        .put("name", producer.name())
        .put("site", producer.site())
        .putIfNotNull("trace_line", producer.traceLine() == 0 ? null : producer.traceLine())
        .put("inputs", toJson(producer.inputs()))
        .put("other_inputs", producer.otherInputs())
        .putIfNotNull("arguments", producer.arguments());
  }

  Provenance parse(Json line) {
    return new Provenance(
        share(line.get("site").strings()),
        optionalText(line.get("buffer")),
        line.get("offset").countOrZero(),
        optionalText(line.get("stream")),
        line.get("trace_line").countOrZero(),
        line.get("producer").isNull() ? null : parseProducer(line.get("producer")),
        constantNamed(line.get("role"), TensorRole.values()),
        optionalText(line.get("module")),
        constantNamed(line.get("phase"), OperatorPhase.values()),
        line.get("lineage").isNull() ? null : parseLineage(line.get("lineage")),
        isTrue(line.get("requires_grad")));
  }

  /** The value, or an equal one that was parsed earlier. */
  @SuppressWarnings("unchecked") // Each key maps to an equal object.
  <T> T share(T value) {
    if (shared.size() == MAX_SHARED) {
      shared.clear();
    }
    return (T) shared.computeIfAbsent(value, first -> first);
  }

  private static Members toJson(Lineage lineage) {
    return new Members()
        .put("sources", toJson(lineage.sources()))
        .put("operators", lineage.operators())
        .putIfNotNull("precision", lineage.precision())
        .put("modules", lineage.modules())
        .putIfNotNull("digests", lineage.digests().isEmpty() ? null : lineage.digests())
        .putIfNotNull("sites", lineage.sites().isEmpty() ? null : lineage.sites())
        .put("site", lineage.site())
        .putIfNotNull("external", lineage.external() ? true : null)
        .putIfNotNull("partial", lineage.partial() ? true : null);
  }

  private static List<Members> toJson(List<Input> inputs) {
    return inputs.stream()
        .map(input -> new Members().put("step", input.step()).put("name", input.name()))
        .toList();
  }

  private Producer parseProducer(Json json) {
    return new Producer(
        share(json.get("name").string()),
        share(json.get("site").strings()),
        json.get("trace_line").countOrZero(),
        parseInputs(json.get("inputs")),
        json.get("other_inputs").isNull() ? 0 : json.get("other_inputs").intCount(),
        optionalText(json.get("arguments")));
  }

  private Lineage parseLineage(Json json) {
    var modules = new ArrayList<@Nullable String>();
    json.get("modules").items().forEach(module -> modules.add(optionalText(module)));
    List<String> digests = json.get("digests").strings();
    List<List<String>> sites = json.get("sites").items().stream().map(Json::strings).toList();
    return new Lineage(
        parseInputs(json.get("sources")),
        share(json.get("operators").strings()),
        optionalText(json.get("precision")),
        share(modules.stream().toList()),
        digests.size() == modules.size() ? share(digests) : List.of(),
        sites.size() == modules.size() ? share(sites) : List.of(),
        share(json.get("site").strings()),
        isTrue(json.get("external")),
        isTrue(json.get("partial")));
  }

  private List<Input> parseInputs(Json json) {
    return json.items().stream()
        .map(input -> new Input(input.get("step").intCount(), share(input.get("name").string())))
        .map(this::share)
        .toList();
  }

  private @Nullable String optionalText(Json json) {
    return json.isNull() ? null : share(json.string());
  }

  private static boolean isTrue(Json json) {
    return switch (json.value()) {
      case null -> false;
      case Boolean truth -> truth;
      default -> throw json.unexpectedValue("true or false");
    };
  }

  private static @Nullable String nameOf(@Nullable Enum<?> constant) {
    return constant == null ? null : constant.toString();
  }

  /** A name that a later release has added is ignored, as an unknown field is. */
  private static <E extends Enum<E>> @Nullable E constantNamed(Json json, E[] constants) {
    String name = json.optionalString();
    for (E constant : constants) {
      if (constant.name().equalsIgnoreCase(name)) {
        return constant;
      }
    }
    return null;
  }
}
