package dev.weir.diff.setup;

import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.SetupValue;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Compares the hyperparameters that two checkpoints hold in an optimizer's state dictionary. */
final class CheckpointComparer {
  /** Such as {@code optimizer/param_groups/0/betas/1}: the group, the name, and an item's index. */
  private static final Pattern HYPERPARAMETER =
      Pattern.compile("((?:.*/)?param_groups/[0-9]+)/([A-Za-z_]\\w*)(/[0-9]+)?");

  private record Key(String group, String name) {}

  private CheckpointComparer() {}

  /** Compares the plain values of two files or folders. */
  static List<SetupDifference> compare(Map<String, String> expected, Map<String, String> actual) {
    Map<Key, SetupValue> theirs = hyperparameters(actual);
    var differences = new ArrayList<SetupDifference>();
    hyperparameters(expected)
        .forEach(
            (key, own) -> {
              SetupValue other = theirs.getOrDefault(key, own);
              if (!own.matches(other)) {
                differences.add(
                    new SetupDifference(
                        Kind.HYPERPARAMETER,
                        HyperparameterComparer.effectOf(key.name(), own, other),
                        null,
                        null,
                        key.group(),
                        key.name(),
                        own.toString(),
                        other.toString()));
              }
            });
    return differences;
  }

  private static Map<Key, SetupValue> hyperparameters(Map<String, String> items) {
    var lists = new LinkedHashMap<Key, List<Object>>();
    items.forEach(
        (path, text) -> {
          Matcher parts = HYPERPARAMETER.matcher(path);
          if (parts.matches() && !parts.group(2).matches("params|param_names")) {
            lists
                .computeIfAbsent(new Key(parts.group(1), parts.group(2)), _ -> new ArrayList<>())
                .add(parse(text));
          }
        });
    var values = new LinkedHashMap<Key, SetupValue>();
    lists.forEach(
        (key, list) -> values.put(key, new SetupValue(list.size() == 1 ? list.getFirst() : list)));
    return values;
  }

  private static Object parse(String text) {
    if (text.matches("true|false")) {
      return Boolean.valueOf(text);
    }
    return text.matches("-?[0-9]+(\\.[0-9]+)?([Ee]-?[0-9]+)?") ? Double.valueOf(text) : text;
  }
}
