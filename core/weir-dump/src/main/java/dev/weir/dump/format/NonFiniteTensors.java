package dev.weir.dump.format;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.base.text.Units;
import dev.weir.tensor.data.Summary;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How many tensors hold a NaN or an infinity, and which is the first.
 *
 * @param step null for a plain file, as {@code rank} is
 * @param order the first tensor's position in its step
 * @param site its call stack, innermost first
 * @param elements how many of its elements are not finite
 */
public record NonFiniteTensors(
    long count,
    @Nullable Integer step,
    @Nullable Integer rank,
    long order,
    String name,
    List<String> site,
    Summary.NonFinite elements) {
  private static final Comparator<Integer> NUMBER = Comparator.nullsFirst(Integer::compare);
  private static final Comparator<NonFiniteTensors> EXECUTION_ORDER =
      Comparator.comparing(NonFiniteTensors::step, NUMBER)
          .thenComparingLong(NonFiniteTensors::order)
          .thenComparing(NonFiniteTensors::rank, NUMBER);

  /** These tensors together with others. */
  public NonFiniteTensors and(NonFiniteTensors others) {
    NonFiniteTensors first = EXECUTION_ORDER.compare(this, others) <= 0 ? this : others;
    return new NonFiniteTensors(
        count + others.count,
        first.step,
        first.rank,
        first.order,
        first.name,
        first.site,
        first.elements);
  }

  /** Such as {@code `y` holds 2 NaNs, in step 1 of rank 0, at train.py:8}. */
  public String describe() {
    var place = new StringBuilder();
    if (step != null) {
      place.append(", in step ").append(step).append(rank == null ? "" : " of rank " + rank);
    }
    if (!site.isEmpty()) {
      place.append(", at ").append(site.getFirst());
    }
    return count == 1
        ? "`%s` holds %s%s".formatted(name, describeElements(), place)
        : "%s hold a NaN or an infinity; the first is `%s`, with %s%s"
            .formatted(Units.groupedCount(count, "tensor"), name, describeElements(), place);
  }

  /** The fields of the JSON reports. */
  public Members toJson() {
    return new Members()
        .put("tensors", count)
        .put("name", name)
        .put("step", step)
        .put("rank", rank)
        .put("order", order)
        .put("site", site)
        .put("nan", elements.nan())
        .put("inf", elements.positive())
        .put("minus_inf", elements.negative());
  }

  /** Reads what {@link #toJson} wrote. */
  public static NonFiniteTensors from(Json json) {
    return new NonFiniteTensors(
        json.get("tensors").count(),
        json.get("step").isNull() ? null : json.get("step").intCount(),
        json.get("rank").isNull() ? null : json.get("rank").intCount(),
        json.get("order").count(),
        json.get("name").string(),
        json.get("site").strings(),
        StatisticsJson.parseNonFinite(json));
  }

  private String describeElements() {
    var kinds = new ArrayList<String>();
    if (elements.nan() > 0) {
      kinds.add(Units.groupedCount(elements.nan(), "NaN"));
    }
    if (elements.infinite() > 0) {
      kinds.add(
          elements.infinite() == 1
              ? "1 infinity"
              : String.format(Locale.ROOT, "%,d infinities", elements.infinite()));
    }
    return String.join(" and ", kinds);
  }
}
