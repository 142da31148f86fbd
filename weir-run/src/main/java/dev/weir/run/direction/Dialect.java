package dev.weir.run.direction;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * One guess at the macros that a device's compiler defines and that OpenCL will not tell. A
 * direction is known only where all the guesses agree.
 *
 * @param flipped those that are as clang would not have them
 */
record Dialect(Set<String> flipped) {
  static final Dialect CLANGS = new Dialect(Set.of());

  /** With no {@code -cl-std}, clang compiles OpenCL C 1.2, and PoCL a later one. */
  private static final String VERSION = "__OPENCL_C_VERSION__";

  /** Each costs one more compilation; past so many, they are only tried all at once. */
  private static final int MOST_APART = 6;

  private static final Pattern CONDITION = Pattern.compile("(?m)^[ \\t]*#[ \\t]*(?:if|elif).*");
  private static final Pattern DEFINED = Pattern.compile("(?:#[ \\t]*define[ \\t]+|-D *)(\\w+)");
  private static final Pattern RESERVED = Pattern.compile("\\b(?:__\\w+|cl_khr_int64)");
  private static final Pattern SETTLED =
      Pattern.compile(
          "__(?:has_\\w+|cplusplus|(?:OPENCL_\\w*VERSION|IMAGE_SUPPORT|FAST_RELAXED_MATH|ENDIAN_LITTLE|LINE|FILE)__)");

  /** Those worth trying on a source, which is given with all that it includes. Clang's is first. */
  static List<Dialect> of(String text, String options) {
    var doubtful = new TreeSet<String>();
    CONDITION
        .matcher(text.replaceAll("\\\\\\r?\\n", ""))
        .results()
        .flatMap(line -> RESERVED.matcher(line.group()).results())
        .map(MatchResult::group)
        .filter(SETTLED.asMatchPredicate().negate())
        .forEach(doubtful::add);
    DEFINED.matcher(text + " " + options).results().forEach(own -> doubtful.remove(own.group(1)));
    if (text.contains(VERSION) && !options.contains("-cl-std=")) {
      doubtful.add(VERSION);
    }
    var dialects = new ArrayList<>(List.of(CLANGS));
    doubtful.stream().limit(MOST_APART).forEach(one -> dialects.add(new Dialect(Set.of(one))));
    if (doubtful.size() > 1) {
      dialects.add(new Dialect(doubtful));
    }
    return dialects;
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
