package dev.weir.intercept.opencl.kernelargs;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One guess at the macros that a device's compiler defines and that OpenCL does not report. An
 * access mode is known only where all the guesses agree.
 *
 * @param flipped the macros that it defines if clang does not, and undefines if clang does
 */
record MacroVariant(Set<String> flipped) {
  static final MacroVariant DEFAULT = new MacroVariant(Set.of());

  /** With no {@code -cl-std}, clang compiles OpenCL C 1.2, and PoCL a later one. */
  private static final String VERSION = "__OPENCL_C_VERSION__";

  /** Each doubles the number of compilations. */
  static final int MAX_MACROS = 4;

  private static final Pattern CONNECTIVE = Pattern.compile("&&|\\|\\|");
  private static final Pattern EXACT_TEST = Pattern.compile("[=!]=");

  private static final Pattern CONDITION = Pattern.compile("(?m)^[ \\t]*#[ \\t]*(?:if|elif).*");
  private static final Pattern DEFINED = Pattern.compile("(?:#[ \\t]*define[ \\t]+|-D *)(\\w+)");
  private static final Pattern RESERVED = Pattern.compile("\\b(?:__\\w+|cl_khr_int64)");
  private static final Pattern KNOWN_MACRO =
      Pattern.compile(
          "__(?:has_\\w+|cplusplus|(?:OPENCL_\\w*VERSION|IMAGE_SUPPORT|FAST_RELAXED_MATH|ENDIAN_LITTLE|LINE|FILE)__)");

  /**
   * The variants to try on a source.
   *
   * @param variants clang's default is first
   * @param exhaustive whether they cover all the code that any device could compile
   */
  record VariantSet(List<MacroVariant> variants, boolean exhaustive) {}

  /** Takes a source with all that it includes. */
  static VariantSet of(String text, String options) {
    List<String> conditions =
        CONDITION.matcher(joinLines(text)).results().map(MatchResult::group).toList();
    var unknownMacros = new TreeSet<String>();
    conditions.stream()
        .flatMap(MacroVariant::reservedIn)
        .filter(KNOWN_MACRO.asMatchPredicate().negate())
        .forEach(unknownMacros::add);
    DEFINED
        .matcher(text + " " + options)
        .results()
        .forEach(defined -> unknownMacros.remove(defined.group(1)));
    if (text.contains(VERSION) && !options.contains("-cl-std=")) {
      unknownMacros.add(VERSION);
    }
    if (unknownMacros.size() > MAX_MACROS) {
      return new VariantSet(List.of(DEFAULT, new MacroVariant(unknownMacros)), false);
    }
    var variants = new ArrayList<>(List.of(DEFAULT));
    for (String macro : unknownMacros) {
      variants.addAll(variants.stream().map(variant -> variant.flipping(macro)).toList());
    }
    return new VariantSet(
        variants,
        conditions.stream()
            .flatMap(CONNECTIVE::splitAsStream)
            .filter(EXACT_TEST.asPredicate())
            .flatMap(MacroVariant::reservedIn)
            .noneMatch(unknownMacros::contains));
  }

  static String joinLines(String text) {
    return text.replaceAll("\\\\\\r?\\n", "");
  }

  private static Stream<String> reservedIn(String condition) {
    return RESERVED.matcher(condition).results().map(MatchResult::group);
  }

  private MacroVariant flipping(String macro) {
    var more = new TreeSet<>(flipped);
    more.add(macro);
    return new MacroVariant(more);
  }

  List<String> options() {
    return flipped.contains(VERSION) ? List.of("-cl-std=CL3.0") : List.of();
  }

  /** A macro's value may be a version, so it is given a high one. */
  String prelude() {
    var text = new StringBuilder();
    for (String macro : flipped) {
      if (!macro.equals(VERSION)) {
        text.append(
            "#ifdef %1$s\n#undef %1$s\n#else\n#define %1$s 1000\n#endif\n".formatted(macro));
      }
    }
    return text.toString();
  }
}
