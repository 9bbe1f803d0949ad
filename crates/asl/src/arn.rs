//! The one place where an ARN is cut into its fields. `stepwell-models` builds the typed ARNs on it.

/// The fields of `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE`. Any of them may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArnParts<'a> {
    /// Such as `aws`.
    pub partition: &'a str,
    /// Such as `states` or `iam`.
    pub service: &'a str,
    /// Such as `us-east-1`.
    pub region: &'a str,
    /// The owner.
    pub account: &'a str,
    /// All that follows the account, colons included.
    pub resource: &'a str,
}

impl<'a> ArnParts<'a> {
    /// Cuts `text`, unless it lacks the prefix or a field.
    pub fn split(text: &'a str) -> Option<Self> {
        // The fields are short, so looking at each character is quicker than the search that `':'` alone would make.
        let mut fields = text.strip_prefix("arn:")?.splitn(5, [':']);
        Some(Self {
            partition: fields.next()?,
            service: fields.next()?,
            region: fields.next()?,
            account: fields.next()?,
            resource: fields.next()?,
        })
    }

    /// All up to the resource, with the last colon. Another resource of the same service and owner starts with it.
    pub fn prefix(&self) -> String {
        format!("arn:{}:{}:{}:{}:", self.partition, self.service, self.region, self.account)
    }
}
