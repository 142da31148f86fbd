package dev.weir.report.diff;

import java.util.List;
import java.util.regex.Pattern;

/**
 * A dumped tensor's site, split in two. A PyTorch dump lists the program's own frames first, and
 * after them those of the library that it called, which are therefore not its callers.
 *
 * @param own innermost first; a site with none of the program's frames has all of its frames here
 * @param library innermost first
 */
public record SiteFrames(List<String> own, List<String> library) {
  private static final Pattern LIBRARY =
      Pattern.compile(
          "(?:^|/)(?:site-packages|dist-packages|transformers_modules|diffusers_modules|torch/hub)/");

  /** Splits a site at its first frame of a library. */
  public static SiteFrames of(List<String> site) {
    int own = (int) site.stream().takeWhile(LIBRARY.asPredicate().negate()).count();
    return own == 0
        ? new SiteFrames(site, List.of())
        : new SiteFrames(site.subList(0, own), site.subList(own, site.size()));
  }

  /** A frame without its folders. */
  public static String fileAndLine(String frame) {
    return frame.substring(frame.lastIndexOf('/') + 1);
  }

  /** A frame without the folder in which its library is installed. */
  public static String shortened(String frame) {
    return LIBRARY
        .matcher(frame)
        .results()
        .reduce((_, last) -> last)
        .map(folder -> frame.substring(folder.end()))
        .orElse(frame);
  }
}
