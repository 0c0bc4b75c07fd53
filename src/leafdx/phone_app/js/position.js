// The phone's position. It is requested only while the user has turned positions on.

import { formatMessage } from "../shared/messages.js";
import { hideNotice, showNotice } from "./notices.js";
import { updatePreferences } from "./preferences.js";

const OPTIONS = { enableHighAccuracy: true, maximumAge: 20_000, timeout: 45_000 };

/**
 * Returns null, and says why, if there is no fix. If the permission is denied, positions are turned off.
 * @returns {Promise<Position | null>}
 */
export async function requestPosition() {
  try {
    /** @type {GeolocationPosition} */
    const { coords } = await new Promise((resolve, reject) =>
      navigator.geolocation.getCurrentPosition(resolve, reject, OPTIONS),
    );
    hideNotice("position");
    return { latitude: coords.latitude, longitude: coords.longitude };
  } catch (error) {
    const isDenied = /** @type {GeolocationPositionError} */ (error).code === 1;
    if (isDenied) updatePreferences({ savesPosition: false });
    showNotice("position", formatMessage(isDenied ? "phone.position.denied" : "phone.position.missing"));
    return null;
  }
}
