package dev.weir.diff.join;

import dev.weir.dump.format.Lineage;
import java.util.Collection;
import java.util.regex.Pattern;

/** What the lineage of a logical tensor says about the ranks and the pieces behind it. */
public final class JoinedLineage {
  /** Stands among the operators of a lineage that passes through a tensor that was left out. */
  public static final String LEFT_OUT = "left_out";

  /** As many sources as a dump keeps. */
  private static final int MAX_SOURCES = 64;

  private static final Pattern COLLECTIVE =
      Pattern.compile("_?(all_?reduce|reduce_scatter|all_?gather)(_.*)?|broadcast");

  private JoinedLineage() {}

  /** Whether an operator adds up or copies the tensors of several ranks. */
  public static boolean isCollective(String operator) {
    return COLLECTIVE.matcher(operator).matches();
  }

  /** Whether any of these operators is a collective. */
  public static boolean hasCollective(Collection<String> operators) {
    return operators.stream().anyMatch(JoinedLineage::isCollective);
  }

  /**
   * Whether one rank's lineage has a gap that those of the other ranks do not fill. A collective
   * makes a lineage partial only because the other ranks' work is not in it.
   */
  public static boolean hasLastingGap(Lineage lineage) {
    return lineage.partial()
        && (!hasCollective(lineage.operators())
            || lineage.sources().size() >= MAX_SOURCES
            || lineage.operators().contains("compiled_region"));
  }
}
