package dev.weir.tests.support;

import java.util.List;
import java.util.regex.Pattern;

/** Reads the code blocks of the README and the manual. */
public final class Manual {
  private Manual() {}

  public static List<String> blocks(String page, String language) {
    return Pattern.compile("(?ms)^```(\\w*)\n(.*?)^```$")
        .matcher(Weir.read(Weir.ROOT.resolve(page)))
        .results()
        .filter(block -> block.group(1).equals(language))
        .map(block -> block.group(2))
        .toList();
  }
}
