package dev.weir.dump.format;

import dev.weir.dump.format.Provenance.Input;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a dumped tensor was computed from other dumped tensors.
 *
 * @param sources the nearest dumped tensors that it was computed from
 * @param operators the distinct operators in between, in order, such as {@code addmm}; empty if the
 *     tensor is its source
 * @param precision the coarsest floating-point type that those operators computed or read in: a
 *     data type's name, or {@code tfloat32}
 * @param modules the distinct paths of the modules in which they ran, the last operator's last. An
 *     element is null for operators outside any module
 * @param digests for each of those modules, a hash of the set of operators that ran in it, with
 *     their scalar arguments. The same code gives the same digest. Empty if not recorded
 * @param sites for each of those modules, the leading frames of the last operator that ran in it.
 *     Empty if not recorded
 * @param site the last operator's call stack; in backward, that of its forward call
 * @param external whether they also read tensors that were not dumped, from before the step or from
 *     outside the framework
 * @param partial whether sources were left out, or some of the work was not seen
 */
public record Lineage(
    List<Input> sources,
    List<String> operators,
    @Nullable String precision,
    List<@Nullable String> modules,
    List<String> digests,
    List<List<String>> sites,
    List<String> site,
    boolean external,
    boolean partial) {
  /** A complete lineage, with no modules and no site. */
  public static Lineage of(
      List<Input> sources, List<String> operators, @Nullable String precision) {
    return new Lineage(
        sources, operators, precision, List.of(), List.of(), List.of(), List.of(), false, false);
  }

  /** A copy with other sources. */
  public Lineage withSources(List<Input> others) {
    return new Lineage(
        others, operators, precision, modules, digests, sites, site, external, partial);
  }

  /** A copy whose operators ran in other modules, and the last of them at another site. */
  public Lineage at(List<@Nullable String> otherModules, List<String> otherSite) {
    return new Lineage(
        sources,
        operators,
        precision,
        otherModules,
        List.of(),
        List.of(),
        otherSite,
        external,
        partial);
  }

  /** A copy with a digest and a site for each of its modules. */
  public Lineage withDigests(List<String> otherDigests, List<List<String>> otherSites) {
    return new Lineage(
        sources, operators, precision, modules, otherDigests, otherSites, site, external, partial);
  }
}
