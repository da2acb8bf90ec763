subject: broker
variants:
  no-qos-2:
    allowed_by: { 5: section 3.2.2.3.4 }
    reference: { max_qos: 1 }

  only-qos-0:
    allowed_by: { 5: section 3.2.2.3.4 }
    reference: { max_qos: 0 }

  no-retain:
    allowed_by: { 5: section 3.2.2.3.5 }
    reference: { retain: false }

  no-wildcards:
    allowed_by: { 3.1.1: section 3.8.3, 5: section 3.2.2.3.11 }
    reference: { wildcards: false }

  no-shared-or-numbered-subscriptions:
    allowed_by: { 5: [section 3.2.2.3.12, section 3.2.2.3.13] }
    reference: { shared: false, subscription_ids: false }

  no-aliases:
    allowed_by: { 5: section 3.2.2.3.8 }
    reference: { topic_alias_maximum: 0 }

  one-alias:
    allowed_by: { 5: section 3.2.2.3.8 }
    reference: { topic_alias_maximum: 1 }

  one-message-in-flight:
    allowed_by: { 5: section 3.2.2.3.3 }
    reference: { receive_maximum: 1 }

  small-packets:
    allowed_by: { 5: section 3.2.2.3.6 }
    reference: { max_packet_size: 512 }

  own-keepalive:
    allowed_by: { 5: section 3.2.2.3.14 }
    reference: { server_keepalive: 30 }

  short-sessions:
    allowed_by: { 5: section 3.2.2.3.2 }
    reference: { max_session_expiry: 30 }

  only-plain-client-ids:
    allowed_by: section 3.1.3.1
    reference: { plain_client_ids: true, assign_client_ids: false }

  login-required:
    allowed_by: section 3.1.4
    reference: { users: { operator: secret } }

  copy-for-each-subscription:
    allowed_by: { 3.1.1: section 3.3.5, 5: section 3.3.4 }
    reference: { copy_per_subscription: true }

  dollar-topics-open:
    allowed_by: section 4.7.2
    reference: { dollar_topics: true }
