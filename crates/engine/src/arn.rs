//! Amazon Resource Names: taking them apart without copying, and making them.

use stepwell_query::Str;

/// The region and account in which a name is unique.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// Such as `us-east-1`.
    pub region: Str,
    /// Twelve digits.
    pub account: Str,
}

impl Default for Scope {
    /// Those of Step Functions Local.
    fn default() -> Self {
        Self { region: "us-east-1".into(), account: "123456789012".into() }
    }
}

impl Scope {
    /// The partition that holds the region.
    pub fn partition(&self) -> &'static str {
        const PARTITIONS: [(&str, &str); 3] = [("cn-", "aws-cn"), ("us-gov-", "aws-us-gov"), ("eusc-", "aws-eusc")];
        PARTITIONS.iter().find(|(prefix, _)| self.region.starts_with(prefix)).map_or("aws", |(_, partition)| partition)
    }

    /// The ARN of the state machine of that name.
    pub fn machine_arn(&self, name: &str) -> Str {
        self.arn("stateMachine", name)
    }

    /// The ARN for what a user wrote: an ARN already, or a machine's name, perhaps with `:version` or `:alias`.
    pub fn machine_arn_of(&self, written: &str) -> Str {
        if written.starts_with("arn:") { written.into() } else { self.machine_arn(written) }
    }

    /// The role of a state machine whose author names none.
    pub fn default_role_arn(&self) -> Str {
        format!("arn:{}:iam::{}:role/stepwell", self.partition(), self.account).into()
    }

    /// The ARN of the activity of that name.
    pub fn activity_arn(&self, name: &str) -> Str {
        self.arn("activity", name)
    }

    fn arn(&self, resource_type: &str, name: &str) -> Str {
        format!("arn:{}:states:{}:{}:{resource_type}:{name}", self.partition(), self.region, self.account).into()
    }
}

/// Why text is not the kind of ARN that was asked for, in AWS's words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidArn {
    /// It does not start with `arn:`.
    #[error("Invalid ARN prefix: {0}")]
    Prefix(Str),
    /// A part is missing, or there is one too many.
    #[error("Invalid ARN format: {0}")]
    Format(Str),
    /// It belongs to another service.
    #[error("AWS vendor not valid in this context: {0}")]
    Service(Str),
    /// It names another type of resource.
    #[error("Resource type not valid in this context: {0}")]
    ResourceType(Str),
}

/// Any ARN, in parts.
#[derive(Clone, Copy, Debug)]
pub struct Arn<'a> {
    /// The whole.
    pub text: &'a str,
    /// Such as `states` or `iam`.
    pub service: &'a str,
    /// Empty for a global service.
    pub region: &'a str,
    /// The owner.
    pub account: &'a str,
    /// All that follows the account.
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    /// Takes `text` apart.
    pub fn parse(text: &'a str) -> Result<Self, InvalidArn> {
        let mut parts = text.strip_prefix("arn:").ok_or_else(|| InvalidArn::Prefix(text.into()))?.splitn(5, ':');
        match [(); 5].map(|()| parts.next()) {
            [Some(_partition), Some(service), Some(region), Some(account), Some(resource)] => {
                Ok(Self { text, service, region, account, resource })
            }
            _ => Err(InvalidArn::Format(text.into())),
        }
    }

    /// Its region and account.
    pub fn scope(&self) -> Scope {
        Scope { region: self.region.into(), account: self.account.into() }
    }

    /// What follows `resource_type`, if this names a Step Functions resource of that type.
    pub fn name_as(&self, resource_type: &str) -> Result<&'a str, InvalidArn> {
        if self.service != "states" {
            return Err(InvalidArn::Service(self.service.into()));
        }
        match self.resource.split_once(':').unwrap_or((self.resource, "")) {
            (found, _) if found != resource_type => Err(InvalidArn::ResourceType(found.into())),
            (_, "") => Err(InvalidArn::Format(self.text.into())),
            (_, name) => Ok(name),
        }
    }

    /// All up to the resource, with the last colon.
    fn prefix(&self) -> &'a str {
        &self.text[..self.text.len() - self.resource.len()]
    }
}

/// The ARN of a state machine, or of one of its versions, aliases or Distributed Map states.
#[derive(Clone, Copy, Debug)]
pub struct MachineArn<'a> {
    /// The whole, qualifier included.
    pub arn: Arn<'a>,
    /// The ARN of the machine itself.
    pub unqualified: &'a str,
    /// The machine's name.
    pub name: &'a str,
    /// What follows the name.
    pub qualifier: Option<Qualifier<'a>>,
}

/// What may follow a state machine's name in an ARN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier<'a> {
    /// `:7`
    Version(u64),
    /// `:live`
    Alias(&'a str),
    /// `/label`, of a Distributed Map state.
    Label(&'a str),
}

impl<'a> MachineArn<'a> {
    /// Takes `text` apart.
    pub fn parse(text: &'a str) -> Result<Self, InvalidArn> {
        let arn = Arn::parse(text)?;
        let rest = arn.name_as("stateMachine")?;
        let (name, suffix) = rest.split_at(rest.find([':', '/']).unwrap_or(rest.len()));
        let malformed = || InvalidArn::Format(text.into());
        let qualifier = match suffix.split_at_checked(1) {
            None => None,
            Some((_, tail)) if name.is_empty() || tail.is_empty() || tail.contains(':') => return Err(malformed()),
            Some(("/", label)) => Some(Qualifier::Label(label)),
            Some((_, digits)) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(Qualifier::Version(digits.parse().map_err(|_| malformed())?))
            }
            Some((_, alias)) => Some(Qualifier::Alias(alias)),
        };
        Ok(Self { arn, unqualified: &text[..text.len() - suffix.len()], name, qualifier })
    }

    /// The ARN of this machine's Standard execution of that name.
    pub fn execution_arn(&self, name: &str) -> Str {
        [self.arn.prefix(), "execution:", self.name, ":", name].concat().into()
    }

    /// The ARN of an Express execution. Names may repeat, so it ends in an `id` of its own.
    pub(crate) fn express_arn(&self, name: &str, id: &str) -> Str {
        [self.arn.prefix(), "express:", self.name, ":", name, ":", id].concat().into()
    }
}

/// The ARN of a Standard execution.
#[derive(Clone, Copy, Debug)]
pub struct ExecutionArn<'a> {
    /// The whole.
    pub arn: Arn<'a>,
    /// The machine's name, which for a Map Run's child ends in `/label`.
    pub machine_name: &'a str,
    /// The execution's name.
    pub name: &'a str,
}

impl<'a> ExecutionArn<'a> {
    /// Takes `text` apart.
    pub fn parse(text: &'a str) -> Result<Self, InvalidArn> {
        let arn = Arn::parse(text)?;
        let names = arn.name_as("execution")?.split_once(':');
        let (machine_name, name) = names.ok_or_else(|| InvalidArn::Format(text.into()))?;
        Ok(Self { arn, machine_name, name })
    }

    /// The ARN of its state machine.
    pub fn machine_arn(&self) -> Str {
        [self.arn.prefix(), "stateMachine:", self.machine_name].concat().into()
    }
}

/// Whether AWS allows `name` for a state machine, an execution or an activity.
pub fn is_valid_name(name: &str) -> bool {
    let is_forbidden = |character: char| {
        character.is_whitespace()
            || character.is_control()
            || matches!(character, '\u{fffe}' | '\u{ffff}' | '\u{10ffff}')
            || "<>{}[]?*\"#%\\^|~`$&,;:/".contains(character)
    };
    (1..=80).contains(&name.chars().count()) && !name.contains(is_forbidden)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDERS: &str = "arn:aws:states:us-east-1:123456789012:stateMachine:Orders";

    #[test]
    fn qualifiers_are_told_apart() {
        let cases = [
            ("", None),
            (":12", Some(Qualifier::Version(12))),
            (":1a", Some(Qualifier::Alias("1a"))),
            ("/Items", Some(Qualifier::Label("Items"))),
        ];
        for (suffix, qualifier) in cases {
            let text = format!("{ORDERS}{suffix}");
            let arn = MachineArn::parse(&text).unwrap();
            assert_eq!((arn.unqualified, arn.name, arn.qualifier), (ORDERS, "Orders", qualifier));
        }
        for suffix in [":", "/", ":1:2", ":99999999999999999999"] {
            assert!(matches!(MachineArn::parse(&format!("{ORDERS}{suffix}")), Err(InvalidArn::Format(_))));
        }
    }

    #[test]
    fn an_execution_names_its_machine() {
        let machine = MachineArn::parse(ORDERS).unwrap();
        let text = machine.execution_arn("first");
        let execution = ExecutionArn::parse(&text).unwrap();
        assert_eq!((execution.name, &*execution.machine_arn()), ("first", ORDERS));
        let express = ExecutionArn::parse(&machine.express_arn("first", "id")).unwrap_err();
        assert_eq!(express.to_string(), "Resource type not valid in this context: express");
    }
}
