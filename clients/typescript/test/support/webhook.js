import { Webhook } from "standardwebhooks";

export const SECRET = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/** The headers that the `standardwebhooks` library gives a body. */
export function signed(body, { secret = SECRET, at = Math.floor(Date.now() / 1000) } = {}) {
  const signature = new Webhook(secret).sign("msg_1", new Date(at * 1000), body);
  return { "webhook-id": "msg_1", "webhook-timestamp": String(at), "webhook-signature": signature };
}
