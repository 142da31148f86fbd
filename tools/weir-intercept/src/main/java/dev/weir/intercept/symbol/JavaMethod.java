package dev.weir.intercept.symbol;

import java.util.Map;
import java.util.NavigableMap;

/**
 * A method of a Java program, as JVMTI describes it.
 *
 * @param classSignature such as {@code Lcom/acme/Model;}
 * @param sourceFile the file's name without its folder, or empty if the class does not say
 * @param lines the number of each line, by the location at which its code starts
 */
public record JavaMethod(
    String classSignature, String name, String sourceFile, NavigableMap<Long, Integer> lines) {

  /** Whether its class is a hidden one, as those behind lambdas and method handles are. */
  boolean isHidden() {
    return classSignature.contains(".");
  }

  String className() {
    return classSignature.substring(1, classSignature.length() - 1).replace('/', '.');
  }

  String packageName() {
    String className = className();
    return className.substring(0, Math.max(0, className.lastIndexOf('.')));
  }

  /** A frame in the form that Weir's runtime gives, such as {@code com/acme/Model.java:31}. */
  String frame(long location) {
    Map.Entry<Long, Integer> line = lines.floorEntry(location);
    if (sourceFile.isEmpty() || line == null) {
      return className() + "." + name;
    }
    String folder = packageName().replace('.', '/');
    return (folder.isEmpty() ? sourceFile : folder + "/" + sourceFile) + ":" + line.getValue();
  }
}
