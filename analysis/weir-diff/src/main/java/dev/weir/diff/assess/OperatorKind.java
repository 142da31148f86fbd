package dev.weir.diff.assess;

import java.util.Collection;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** How an operator passes on the errors of its inputs. It may be of several kinds, or of none. */
enum OperatorKind {
  /** Moves or converts values. */
  COPY("_to_copy|copy|clone|cat|stack|zeros.*|new_zeros|fill|zero|(slice|select)_backward"),
  /** Lengthens an axis. */
  PADDING("constant_pad_nd|pad|cat"),
  /** Keeps the absolute error, which is relatively larger where terms cancel. */
  ADDITION("add|sub|rsub|neg"),
  /** Adds up many products. */
  PRODUCT(".*mm|addmv|mv|dot|linear.*|matmul.*|.*convolution.*"),
  /** Adds up many elements. */
  SUM("sum|mean|.*avg_pool[123]d|cumsum|linalg_vector_norm|norm"),
  /** Subtracts a mean and divides by a spread, which may be small. */
  NORMALIZATION(".*_norm(_.*)?|var.*|std.*|rsqrt"),
  /** Measures how far a prediction is from its target, which training makes small. */
  DISTANCE("r?sub|mse_loss.*|smooth_l1_loss.*|huber_loss.*"),
  /** Turns the absolute error of its input into a relative one. */
  EXPONENTIAL(".*softmax.*|exp|exp2|expm1|logsumexp|.*attention.*|.*_loss.*|binary_cross.*"),
  /** Multiplies activations by each other, as queries by keys. */
  ATTENTION(".*bmm|.*attention.*"),
  /** Turns the absolute error of a large angle into an error as large as its result. */
  PERIODIC("sin|cos|tan|polar"),
  /** Feeds its results back many times. */
  RECURRENCE(".*rnn.*|.*lstm.*|.*gru.*|cumprod"),
  /** Has a gradient that jumps where its input crosses a threshold, or two inputs tie. */
  KINK(
      "(threshold|leaky_relu|hard[a-z]*|rrelu.*|_prelu_kernel|.*max_pool.*|.*embedding_bag.*)_backward"
          + "|a?max|a?min|maximum|minimum|relu|abs|clamp.*"),
  /** Has a value that jumps where its input crosses a threshold. */
  STEP("sgn|sign|round|floor|ceil|trunc|bucketize|searchsorted|fake_quantize.*"),
  /** Is a step if it compares rounded values, and is not if it makes a mask from positions. */
  COMPARISON("[gl][te]"),
  /** Picks an index, which the smallest error can change at a near tie. */
  CHOICE("topk|argmax|argmin|max|min|sort|argsort|kthvalue|multinomial"),
  /** Takes the rows that an index selects. */
  GATHER("index|index_select|gather|masked_select|take"),
  /** Puts selected rows back. */
  SCATTER("index_add|_?index_put.*|index_copy|scatter.*|masked_scatter");

  private static final Map<String, Set<OperatorKind>> KINDS = new ConcurrentHashMap<>();

  private final Pattern names;

  OperatorKind(String names) {
    this.names = Pattern.compile(names);
  }

  /** Whether any of these operators, named as in a lineage, is of this kind. */
  boolean isAmong(Collection<String> operators) {
    return operators.stream().anyMatch(this::includes);
  }

  boolean includes(String operator) {
    return KINDS.computeIfAbsent(operator, OperatorKind::kindsOf).contains(this);
  }

  private static Set<OperatorKind> kindsOf(String operator) {
    var kinds = EnumSet.allOf(OperatorKind.class);
    kinds.removeIf(kind -> !kind.names.matcher(operator).matches());
    return kinds;
  }
}
