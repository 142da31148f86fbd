package dev.weir.diff.checkpoint;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * A tensor's name, taken apart.
 *
 * @param segments the parts between dots and slashes, without wrappers
 * @param template the name with {@code #} for each index, as in {@code layers.#.fc1.weight}
 * @param indices the segments that are numbers; or if there are none, the numbers that end one
 * @param layer the first segment that is a number, or -1
 * @param isDerived whether the parts are not those of the text
 */
record WeightName(
    String text,
    List<String> segments,
    String template,
    List<Long> indices,
    long layer,
    boolean isDerived) {
  /** What DDP, {@code torch.compile}, activation checkpointing and FSDP add to a module's path. */
  static final List<String> WRAPPERS =
      List.of("module", "_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module");

  static final Comparator<WeightName> BY_INDICES =
      (one, other) ->
          Arrays.compare(one.indices.toArray(Long[]::new), other.indices.toArray(Long[]::new));

  private static final Pattern SEPARATOR = Pattern.compile("[./]");
  private static final Pattern NUMBER = Pattern.compile("[0-9]{1,9}");
  private static final Pattern LAST_NUMBER = Pattern.compile("_?(?<![0-9])([0-9]{1,9})$");
  private static final Pattern WORD = Pattern.compile("[a-z]+|[0-9]+");
  private static final Pattern KERAS_SLOT = Pattern.compile("/vars/[0-9]+$");
  private static final Pattern KERNEL = Pattern.compile("kernel(:0)?$|" + KERAS_SLOT);
  private static final Pattern PARAMETER =
      Pattern.compile(
          "(?i)(^|[./_])(weight|bias|kernel|gamma|w[a-z]?[0-9]*)(_\\w+|:0)?$|[./]embedding$|"
              + KERAS_SLOT);
  private static final Pattern TRAINING_STATE =
      Pattern.compile("optim|exp_avg|momentum|scheduler|rng");
  private static final Pattern AVERAGE = Pattern.compile("(?i)(^|[./_])ema[./_]");
  private static final Pattern PACKED_WEIGHT =
      Pattern.compile("_packed_params[./]_packed_(params(/0)?[./]0|weight)$");
  private static final Pattern PACKED_BIAS =
      Pattern.compile("_packed_params[./]_packed_params(/0)?[./]1$");
  private static final Pattern ANONYMOUS =
      Pattern.compile("(^|/)(onnx::\\w+|(_v|val|t|permute|transpose)_[0-9]+|[0-9]+)$");

  static WeightName of(String text) {
    return of(text, text);
  }

  /** A name whose parts are those of another, which says more. */
  static WeightName of(String text, String path) {
    String plain = PACKED_WEIGHT.matcher(path).replaceFirst("weight");
    plain = PACKED_BIAS.matcher(plain).replaceFirst("bias");
    List<String> segments =
        Arrays.stream(SEPARATOR.split(plain, -1)).filter(each -> !WRAPPERS.contains(each)).toList();
    boolean keras = KERAS_SLOT.matcher(path).find();
    int end = segments.size() - (keras ? 2 : 0);
    boolean layered = segments.subList(0, end).stream().anyMatch(NUMBER.asMatchPredicate());
    var template = new ArrayList<>(segments);
    var indices = new ArrayList<Long>();
    for (int i = 0; i < end; i++) {
      var number = LAST_NUMBER.matcher(segments.get(i));
      if (number.find() && (!layered || number.start(1) == 0)) {
        indices.add(Long.parseLong(number.group(1)));
        template.set(i, number.replaceFirst("#"));
      } else if (keras) {
        // Keras numbers the layers of a class `dense`, `dense_1`, `dense_2`.
        indices.add(0L);
        template.set(i, segments.get(i) + "#");
      }
    }
    return new WeightName(
        text,
        segments,
        String.join(".", template),
        indices,
        layered ? indices.getFirst() : -1,
        !text.equals(path));
  }

  /** The path of the module that holds the tensor. */
  List<String> module() {
    return segments.subList(0, Math.max(0, segments.size() - 1));
  }

  /**
   * Its first number with the segment before it, such as {@code layers.3}; empty if it has none.
   */
  List<String> layerPath() {
    int at = segments.indexOf(String.valueOf(layer));
    return segments.subList(Math.max(0, at - 1), at + 1);
  }

  /** Whether it is like {@code layers.3.norm.weight}, whose kind does not depend on its number. */
  boolean isInNamedModuleOfLayer() {
    return layer >= 0
        && indices.size() == 1
        && !module().isEmpty()
        && !NUMBER.matcher(module().getLast()).matches();
  }

  /** The runs of letters and of digits, in lower case. */
  List<String> words() {
    String path = KERAS_SLOT.matcher(text).replaceFirst("").toLowerCase(Locale.ROOT);
    return WORD.matcher(path).results().map(MatchResult::group).toList();
  }

  /** Whether a name has the form of the names that ONNX's exporters make up. */
  static boolean looksGenerated(String text) {
    return ANONYMOUS.matcher(text).find();
  }

  /** Whether a name is one that Keras or Flax gives a layer's matrix. */
  static boolean namesKernel(String text) {
    return KERNEL.matcher(text).find();
  }

  boolean namesParameter() {
    return PARAMETER.matcher(String.join("/", segments)).find();
  }

  boolean namesTrainingState() {
    return TRAINING_STATE.matcher(text).find();
  }

  /** Whether it is in a model's moving average. */
  boolean namesAverage() {
    return AVERAGE.matcher(text).find();
  }

  /** Whether one name is the other with another prefix, so that both follow one scheme. */
  boolean endsLike(WeightName other) {
    int count = Math.min(2, Math.min(segments.size(), other.segments.size()));
    return last(count).equals(other.last(count));
  }

  /** Whether two names differ in their numbers, and otherwise at most in a prefix. */
  boolean isRenumbered(WeightName other) {
    if (indices.equals(other.indices)) {
      return !segments.equals(other.segments) && withoutNumbers().equals(other.withoutNumbers());
    }
    return indices.size() == other.indices.size()
        && (template.endsWith(other.template) || other.template.endsWith(template));
  }

  private List<String> withoutNumbers() {
    return segments.stream().map(each -> NUMBER.matcher(each).replaceAll("#")).toList();
  }

  List<String> last(int count) {
    return segments.subList(segments.size() - count, segments.size());
  }

  /** The roles that the name gives. They depend only on its template. */
  Set<WeightRole> roles() {
    return WeightRole.of(template.replace("#", ""));
  }
}
