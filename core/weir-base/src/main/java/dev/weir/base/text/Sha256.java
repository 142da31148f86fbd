package dev.weir.base.text;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Creates SHA-256 digests, without the checked exception that no JVM throws. */
public final class Sha256 {
  private Sha256() {}

  /** A digest that has seen no input. */
  public static MessageDigest newDigest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException absent) {
      throw new AssertionError("every Java platform must have SHA-256", absent);
    }
  }
}
