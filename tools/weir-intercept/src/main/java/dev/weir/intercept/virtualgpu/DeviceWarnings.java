package dev.weir.intercept.virtualgpu;

import dev.weir.intercept.ring.Notice;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Turns the notices of {@code virtual-gpu/weir/notices.c} into one warning for each kind. */
final class DeviceWarnings {
  private static final int MAX_NAMED = 5;

  private DeviceWarnings() {}

  static List<String> of(List<Notice> notices) {
    Map<String, List<Notice>> byKind =
        notices.stream()
            .collect(Collectors.groupingBy(Notice::kind, LinkedHashMap::new, Collectors.toList()));
    return byKind.entrySet().stream().map(each -> warning(each.getKey(), each.getValue())).toList();
  }

  private static String warning(String kind, List<Notice> notices) {
    return switch (kind) {
      case "uncomputed" ->
          "the virtual GPU did not compute %s, so results that depend on that are wrong; it computes only PyTorch's operators and Triton's kernels, in a Python that keeps $PYTHONPATH, so run other CUDA code on a real GPU"
              .formatted(subjects(notices));
      case "static-runtime" ->
          "%s cannot use a virtual GPU, since the CUDA runtime is linked into it statically; build it with `nvcc -cudart shared`, keep it on the CPU, or use a real GPU"
              .formatted(subjects(notices));
      case "unsupported" ->
          "the virtual GPU does not support %s, so the program got an error that a real GPU would not give; turn off the feature that needs it, or use a real GPU"
              .formatted(subjects(notices));
      case "incomplete-collective" ->
          "%s failed or was aborted, so results that depend on that are wrong; the program's standard error has the cause of a failure"
              .formatted(subjects(notices));
      case Notice.UNRECORDED ->
          "process %s was not shaken to its end, since %s"
              .formatted(notices.getFirst().pid(), notices.getFirst().text());
      default -> "the virtual GPU reported `%s` of %s".formatted(kind, subjects(notices));
    };
  }

  /** A notice has a subject on each line, or none if its process could not write them. */
  private static String subjects(List<Notice> notices) {
    List<String> all = notices.stream().flatMap(each -> each.text().lines()).distinct().toList();
    if (all.isEmpty()) {
      return "something in process " + notices.getFirst().pid();
    }
    return all.stream()
        .limit(MAX_NAMED)
        .map(subject -> "`" + subject + "`")
        .collect(Collectors.joining(", ", "", all.size() > MAX_NAMED ? " and more" : ""));
  }
}
