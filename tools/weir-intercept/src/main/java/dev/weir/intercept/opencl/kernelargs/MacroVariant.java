package dev.weir.intercept.opencl.kernelargs;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One guess at the macros that a device's compiler defines and that OpenCL will not tell. A
 * direction is known only where all the guesses agree.
 *
 * @param flipped those that are as clang would not have them
 */
record MacroVariant(Set<String> flipped) {
  static final MacroVariant CLANGS = new MacroVariant(Set.of());

  /** With no {@code -cl-std}, clang compiles OpenCL C 1.2, and PoCL a later one. */
  private static final String VERSION = "__OPENCL_C_VERSION__";

  /** Each doubles the number of compilations. */
  static final int MOST_MACROS = 4;

  private static final Pattern CONNECTIVE = Pattern.compile("&&|\\|\\|");
  private static final Pattern EXACT_TEST = Pattern.compile("[=!]=");

  private static final Pattern CONDITION = Pattern.compile("(?m)^[ \\t]*#[ \\t]*(?:if|elif).*");
  private static final Pattern DEFINED = Pattern.compile("(?:#[ \\t]*define[ \\t]+|-D *)(\\w+)");
  private static final Pattern RESERVED = Pattern.compile("\\b(?:__\\w+|cl_khr_int64)");
  private static final Pattern SETTLED =
      Pattern.compile(
          "__(?:has_\\w+|cplusplus|(?:OPENCL_\\w*VERSION|IMAGE_SUPPORT|FAST_RELAXED_MATH|ENDIAN_LITTLE|LINE|FILE)__)");

  /**
   * The dialects to try on a source.
   *
   * @param dialects clang's is first
   * @param exhaustive no device can compile code that none of them does
   */
  record Choice(List<MacroVariant> dialects, boolean exhaustive) {}

  /** Takes a source with all that it includes. */
  static Choice of(String text, String options) {
    List<String> conditions =
        CONDITION.matcher(joinLines(text)).results().map(MatchResult::group).toList();
    var doubtful = new TreeSet<String>();
    conditions.stream()
        .flatMap(MacroVariant::reservedIn)
        .filter(SETTLED.asMatchPredicate().negate())
        .forEach(doubtful::add);
    DEFINED.matcher(text + " " + options).results().forEach(own -> doubtful.remove(own.group(1)));
    if (text.contains(VERSION) && !options.contains("-cl-std=")) {
      doubtful.add(VERSION);
    }
    if (doubtful.size() > MOST_MACROS) {
      return new Choice(List.of(CLANGS, new MacroVariant(doubtful)), false);
    }
    var dialects = new ArrayList<>(List.of(CLANGS));
    for (String macro : doubtful) {
      dialects.addAll(dialects.stream().map(dialect -> dialect.flipping(macro)).toList());
    }
    return new Choice(
        dialects,
        conditions.stream()
            .flatMap(CONNECTIVE::splitAsStream)
            .filter(EXACT_TEST.asPredicate())
            .flatMap(MacroVariant::reservedIn)
            .noneMatch(doubtful::contains));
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
